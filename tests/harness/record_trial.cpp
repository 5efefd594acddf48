#include "tests/harness/record_trial.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <ranges>

#include "src/core/sample_values.hpp"
#include "tests/harness/awkward_bits.hpp"
#include "tests/harness/oracle.hpp"

namespace cohist::test {
namespace {

constexpr std::size_t most_bins = 300'000;

template <class T>
void append(std::vector<Number>& slots, const Row<const T>& row) {
  slots.push_back(static_cast<Number>(row.underflow));
  slots.insert(slots.end(), row.bins.begin(), row.bins.end());
  slots.insert(slots.end(), {static_cast<Number>(row.overflow), static_cast<Number>(row.nan)});
}

/// Row by row, and then the same for any squares.
std::vector<Number> all_slots(const Histogram& histogram) {
  std::vector<Number> slots;
  const Weights weights = histogram.layout().weights;
  for (std::size_t row = 0; row < histogram.rows(); ++row) {
    if (weights == Weights::reals) {
      append(slots, histogram.row<double>(row));
    } else if (weights == Weights::signed_integers) {
      append(slots, histogram.row<std::int64_t>(row));
    } else {
      append(slots, histogram.row<std::uint64_t>(row));
    }
  }
  for (std::size_t row = 0; weights == Weights::reals && row < histogram.rows(); ++row) {
    append(slots, histogram.squares(row));
  }
  return slots;
}

/// -1 below the axis, and its bins above it.
std::ptrdiff_t bin_of(const Axis& axis, Number value) {
  const auto bins = static_cast<std::ptrdiff_t>(axis.bins());
  if (value == axis.edge(axis.bins()) && axis.includes_upper_edge()) return bins - 1;
  const auto edges = std::views::iota(std::size_t{0}, axis.bins() + 1);
  const auto is_at_or_below = [&](std::size_t edge) { return axis.edge(edge) <= value; };
  return static_cast<std::ptrdiff_t>(std::ranges::partition_point(edges, is_at_or_below) -
                                     edges.begin()) -
         1;
}

}  // namespace

RecordTrial::RecordTrial(std::uint64_t seed)
    : dice(seed * 7919), first_(seed), plain_strides_(dice.one_in(2)) {
  choose_shape();
  for (int axes = dice.pick({1, 1, 2, 2, 3}); axes-- > 0;)
    add_column(columns_.empty() ? seed : dice.bits());
  if (dice.one_in(2)) add_weights();
  for (std::vector<Stored>* masks : {&keep_, &skip_}) {
    while (dice.one_in(5)) {
      masks->push_back(store(SampleType::u8, [&] {
        return dice.one_in(4) == (masks == &keep_) ? 0 : 1 + dice.below(255);
      }));
    }
  }
}

void RecordTrial::choose_shape() {
  for (int rank = dice.pick({0, 0, 1, 1, 2}); rank-- > 0;) {
    layout.batch.push_back(dice.pick({1U, 2U, 3U, 5U, rows_ == 1 ? 200U : 2U}));
    rows_ *= layout.batch.back();
  }
  shape_ = layout.batch;
  while (shape_.size() < 4 && dice.one_in(2)) shape_.push_back(1 + dice.below(5));
  for (const std::uint64_t size : shape_) count_ *= size;
  const std::uint64_t most = dice.pick({40U, 3000U, 30'000U, 30'000U, 70'000U}) / count_ + 2;
  shape_.push_back(dice.below(most));
  count_ *= shape_.back();
}

void RecordTrial::add_column(std::uint64_t seed) {
  const Trial trial(seed);
  const Samples samples = trial.samples();
  const bool fits = rows_ * row_bins_ * trial.axis.bins() <= most_bins;
  layout.axes.push_back(fits ? trial.axis : Axis::regular(1, 0, 100));
  row_bins_ *= layout.axes.back().bins();
  std::uint64_t next = 0;
  columns_.push_back(store(trial.type, [&] {
    return samples.count == 0 ? 0 : bits_at(samples, next++ % samples.count);
  }));
}

void RecordTrial::add_weights() {
  const auto type = static_cast<SampleType>(dice.below(core::sample_type_count));
  const bool is_unsigned = !core::is_floating(type) && !core::is_signed_integer(type);
  const bool as_reals = core::is_floating(type) || dice.one_in(4);
  layout.weights =
      is_unsigned && dice.one_in(2) ? Weights::unsigned_integers : Weights::signed_integers;
  if (as_reals) layout.weights = Weights::reals;
  const std::uint64_t span = std::uint64_t{1} << 44;
  AwkwardBits awkward(dice, type);
  weights_.push_back(store(type, [&] {
    return as_reals ? awkward.next() : dice.below(span) - (is_unsigned ? 0 : span / 2);
  }));
}

RecordTrial::Stored RecordTrial::store(SampleType type,
                                       const std::function<std::uint64_t()>& next_bits) {
  const std::size_t size = size_of(type);
  Stored stored{{nullptr, type, shape_, std::vector<std::int64_t>(shape_.size()),
                 dice.one_in(4) ? std::endian::big : std::endian::little},
                (bytes.size() + 15) / 16 * 16 + dice.pick<std::size_t>({0, 0, size, 1}),
                {}};
  std::vector<std::size_t> order(shape_.size());
  std::iota(order.rbegin(), order.rend(), 0);
  if (!plain_strides_) std::swap(order[0], order[dice.below(order.size())]);
  std::size_t reach = size;
  const std::size_t start = stored.offset;
  for (const std::size_t dimension : order) {
    const std::size_t stride =
        reach + (plain_strides_ ? 0 : dice.pick<std::size_t>({0, 0, size, 3}));
    const std::size_t steps = std::max<std::size_t>(shape_[dimension], 1) - 1;
    const bool backwards = !plain_strides_ && dice.one_in(4);
    stored.array.strides[dimension] = static_cast<std::int64_t>(stride) * (backwards ? -1 : 1);
    stored.offset += backwards ? stride * steps : 0;
    reach += stride * steps;
  }
  bytes.resize(start + reach);
  for (std::size_t record = 0; record < count_; ++record) {
    auto at = static_cast<std::int64_t>(stored.offset);
    for (std::size_t rest = record, dimension = shape_.size(); dimension-- > 0;
         rest /= shape_[dimension]) {
      at += static_cast<std::int64_t>(rest % shape_[dimension]) * stored.array.strides[dimension];
    }
    const std::uint64_t bits = next_bits() << (64 - 8 * size) >> (64 - 8 * size);
    stored.values.push_back(decode(type, bits));
    for (std::size_t byte = 0; byte < size; ++byte) {
      const std::size_t place =
          stored.array.byte_order == std::endian::little ? byte : size - 1 - byte;
      bytes[static_cast<std::size_t>(at) + place] = static_cast<std::byte>(bits >> 8 * byte);
    }
  }
  if (plain_strides_) stored.array.strides.clear();
  return stored;
}

Records RecordTrial::records(const void* copy) const {
  const auto arrays = [&](const std::vector<Stored>& all) {
    std::vector<Array> placed;
    for (const Stored& stored : all) {
      placed.push_back(stored.array);
      placed.back().data =
          (copy != nullptr ? static_cast<const std::byte*>(copy) : bytes.data()) + stored.offset;
    }
    return placed;
  };
  Records records{arrays(columns_), std::nullopt, arrays(keep_), arrays(skip_)};
  if (!weights_.empty()) records.weights = arrays(weights_).front();
  return records;
}

Options RecordTrial::options(bool with_gpu, Memory memory) {
  Options options = first_.options(with_gpu, memory);
  options.kernel.reset();
  options.partition = Partition::input;
  return options;
}

bool RecordTrial::is_counted(std::size_t record) const {
  const auto is_set = [record](const Stored& mask) { return mask.values[record] != 0; };
  return std::ranges::all_of(keep_, is_set) && std::ranges::none_of(skip_, is_set);
}

std::size_t RecordTrial::slot_of(std::size_t record) const {
  bool below = false;
  bool above = false;
  std::size_t bin = 0;
  for (std::size_t index = 0; index < columns_.size(); ++index) {
    const Axis& axis = layout.axes[index];
    const Number value = columns_[index].values[record];
    if (std::isnan(value)) return row_bins_ + 2;
    const std::ptrdiff_t own = bin_of(axis, value);
    below = below || own < 0;
    above = above || std::cmp_equal(own, axis.bins());
    bin = bin * axis.bins() + static_cast<std::size_t>(own);
  }
  if (below) return 0;
  return (above ? row_bins_ : bin) + 1;
}

testing::AssertionResult RecordTrial::is_in(const Histogram& histogram, int times) const {
  const std::size_t sums = rows_ * (row_bins_ + 3);
  const bool are_reals = layout.weights == Weights::reals;
  std::map<std::size_t, experiment::SerialSum> wanted;
  for (std::size_t record = 0; record < count_; ++record) {
    if (!is_counted(record)) continue;
    const std::size_t slot = record / (count_ / rows_) * (row_bins_ + 3) + slot_of(record);
    const Number weight = weights_.empty() ? 1 : weights_.front().values[record];
    wanted[slot].add(weight);
    if (are_reals) add_square(wanted[sums + slot], weight);
  }
  const std::vector<Number> got = all_slots(histogram);
  for (std::size_t slot = 0; slot < got.size(); ++slot) {
    const auto own = wanted.find(slot);
    if (own == wanted.end() && got[slot] == 0) continue;
    const experiment::SerialSum& right = wanted[slot];
    const Number once = got[slot] / times;
    // The second fill may overflow where the first did not.
    if (times > 1 && std::isinf(once) && std::abs(right.roughly()) >= 0x1p1023L) continue;
    if (are_reals ? right.rounds_to(static_cast<double>(once)) : right.compare(once) == 0) continue;
    return testing::AssertionFailure()
           << "slot " << slot << " is " << std::hexfloat << once << ", not " << right.roughly();
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult RecordTrial::has(std::span<const Extent> extents) const {
  for (std::size_t index = 0; index < columns_.size(); ++index) {
    Extent wanted;
    for (std::size_t record = 0; record < count_; ++record) {
      const Number value = columns_[index].values[record];
      if (!is_counted(record) || !std::isfinite(value)) continue;
      wanted = {wanted.type, std::min(wanted.min, value), std::max(wanted.max, value)};
    }
    if (extents[index].min != wanted.min || extents[index].max != wanted.max) {
      return testing::AssertionFailure() << "the range of column " << index << " differs";
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace cohist::test
