#include "src/cli/channel_ranges.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <mutex>

#include "src/core/sample_values.hpp"
#include "support/slices.hpp"

namespace cohist::cli {
namespace {

/// Infinity if there is none.
template <class Bits>
Number least_positive(const Samples& samples) {
  const kernels::Keys<Bits> keys = core::keys_of<Bits>(samples.type);
  const bool swaps = samples.byte_order != std::endian::native;
  const auto first = static_cast<Bits>(keys.key(0) + 1);
  Bits least =
      keys.all_bits;  // keys from the first positive one on, so that the others wrap to the end
  std::mutex mutex;
  support::for_each_slice(samples.count, 1 << 22, [&](support::Range slice) {
    Bits own = keys.all_bits;
    for (std::uint64_t index = slice.begin; index < slice.end; ++index) {
      const Bits bits = kernels::load<Bits>(static_cast<const std::byte*>(samples.data), index);
      own = std::min(
          own, static_cast<Bits>(keys.key(swaps ? kernels::byte_swapped(bits) : bits) - first));
    }
    const std::lock_guard lock(mutex);
    least = std::min(least, own);
  });
  const Number found = core::value_of(samples.type, keys.bits(static_cast<Bits>(least + first)));
  return found > 0 ? found : HUGE_VALL;
}

/// Whether no float has a fraction. Most that do are found out by their first few samples.
template <class Bits>
bool are_whole(const Samples& samples) {
  const auto has_fraction_in = [&](support::Range range) {
    for (std::uint64_t index = range.begin; index < range.end; ++index) {
      Bits bits = kernels::load<Bits>(static_cast<const std::byte*>(samples.data), index);
      if (samples.byte_order != std::endian::native) bits = kernels::byte_swapped(bits);
      const double value = kernels::double_of(bits, samples.type);
      if (std::abs(value) < 0x1p53 &&
          static_cast<double>(static_cast<std::int64_t>(value)) != value)
        return true;
    }
    return false;
  };
  std::atomic has_fraction = has_fraction_in({0, std::min<std::uint64_t>(samples.count, 64)});
  if (has_fraction) return false;
  support::for_each_slice(samples.count, 1 << 20, [&](support::Range slice) {
    if (has_fraction_in(slice)) has_fraction = true;
  });
  return !has_fraction;
}

EachChannel<query::RangeQuery> queries_for(const CountRequest& request, const CountInput& input) {
  std::vector<SampleType> types;
  for (const io::Field& field : input.contents().fields) types.push_back(field.type);
  // A chosen split, a trace and --verify are about the count on the axis that was asked for.
  const bool may_count_values =
      types.size() == 1 && input.axis_rules().front().spans_extent(types.front()) &&
      !request.reading.weights && !request.verify && !request.trace &&
      request.place == Memory::pageable && request.options.split.kind() == Split::Kind::automatic;
  if (!may_count_values) return EachChannel<query::RangeQuery>(1, types);
  const std::size_t channels = input.contents().channels.size();
  const std::uint64_t samples = input.file_bytes() / size_of(types.front()) / channels;
  return EachChannel<query::RangeQuery>(channels, types.front(), samples, request.options);
}

}  // namespace

ChannelRanges::ChannelRanges(const CountRequest& request, const CountInput& input)
    : each(queries_for(request, input)),
      rules_(input.axis_rules()),
      has_groups_(input.has_groups()),
      are_whole_(rules_.size(), request.presentation.draws()),
      least_positive_(rules_.size(), HUGE_VALL) {}

void ChannelRanges::add(const query::Block& given, query::Runner& runner) {
  const query::Block block = has_groups_ ? without_groups(given) : given;
  if (block.records.columns.empty()) return;
  each.add(block, runner);
  for (std::size_t axis = 0; axis < rules_.size(); ++axis) {
    const Samples column = samples_of(block.records.columns[axis]);
    core::with_bits_of(column.type, [&]<class Bits>(Bits) {
      if (are_whole_[axis] && core::is_floating(column.type))
        are_whole_[axis] = are_whole<Bits>(column);
      if (!rules_[axis].logarithmic) return;
      const Number least = each.queries.front().extents()[axis].min;
      least_positive_[axis] =
          std::min(least_positive_[axis], least > 0 ? least : least_positive<Bits>(column));
    });
  }
}

void ChannelRanges::advance() {
  each.advance();
  is_done_ = true;
}

Extent ChannelRanges::extent(std::size_t axis) const {
  Extent all = each.queries.front().extents()[axis];
  for (const query::RangeQuery& own : each.queries) {
    all.min = std::min(all.min, own.extents()[axis].min);
    all.max = std::max(all.max, own.extents()[axis].max);
  }
  if (rules_[axis].logarithmic) all.min = least_positive_[axis];
  return all;
}

}  // namespace cohist::cli
