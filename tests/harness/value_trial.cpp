#include "tests/harness/value_trial.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "src/core/sample_values.hpp"
#include "src/experiment/serial_sum.hpp"
#include "src/query/label_query.hpp"
#include "src/query/quantile_query.hpp"
#include "src/query/weighted_statistics_query.hpp"

namespace cohist::test {
namespace {

bool same(Number one, Number other) {
  return one == other || (std::isnan(one) && std::isnan(other));
}

testing::AssertionResult are_statistics_of(const Statistics& got, std::span<const Number> sorted,
                                           std::uint64_t nans, bool are_integers) {
  const Number least = sorted.empty() ? NAN : sorted.front();
  const Number greatest = sorted.empty() || nans > 0 ? NAN : sorted.back();
  if (got.count != sorted.size() + nans || !same(got.min, least) || !same(got.max, greatest))
    return testing::AssertionFailure() << "the count or an extreme is wrong";
  experiment::SerialSum sum;
  for (const Number value : sorted) sum.add(value);
  if (nans > 0) sum.add(NAN);
  const bool is_exact = are_integers && std::abs(got.sum) < 0x1p64L;
  if (is_exact ? sum.compare(got.sum) != 0 : !sum.rounds_to(static_cast<double>(got.sum)))
    return testing::AssertionFailure() << "the sum is " << got.sum << ", not " << sum.roughly();
  if (std::isnan(greatest) || std::max(-least, greatest) > 1e100)
    return testing::AssertionSuccess();

  // Offsets from one of the values are exact where it matters, which is when all are close.
  const auto count = static_cast<Number>(sorted.size());
  const Number centre = sorted[sorted.size() / 2];
  Number offsets = 0;
  Number squares = 0;
  for (const Number value : sorted) {
    offsets += value - centre;
    squares += (value - centre) * (value - centre);
  }
  const Number deviation = std::sqrt((squares - offsets * offsets / count) / count);
  if (std::abs(got.deviation() - deviation) > 1e-14L * deviation + 1e-150L)
    return testing::AssertionFailure()
           << "the deviation is " << got.deviation() << ", not " << deviation;
  return testing::AssertionSuccess();
}

using Weighted = std::span<const std::pair<Number, double>>;

/// As numpy.quantile finds it.
Number weighted_quantile(Weighted sorted, double q) {
  double total = 0;
  for (const auto& [value, weight] : sorted) total += weight;
  double so_far = 0;
  for (const auto& [value, weight] : sorted) {
    so_far += weight;
    if (so_far > 0 && so_far / total >= q) return value;
  }
  return NAN;
}

testing::AssertionResult are_weighted_statistics_of(const Statistics& got, Weighted sorted) {
  double total = 0;
  experiment::SerialSum sum;
  for (const auto& [value, weight] : sorted) {
    total += weight;
    sum.add(static_cast<double>(value) * weight);
  }
  if (got.count != sorted.size() || got.weight != total ||
      !sum.rounds_to(static_cast<double>(got.sum)))
    return testing::AssertionFailure() << "the count, the weight or the sum is wrong";
  if (total == 0 || std::max(-sorted.front().first, sorted.back().first) > 1e100)
    return testing::AssertionSuccess();
  const Number centre = weighted_quantile(sorted, 0.5);
  Number offsets = 0;
  Number squares = 0;
  for (const auto& [value, weight] : sorted) {
    offsets += (value - centre) * weight;
    squares += (value - centre) * (value - centre) * weight;
  }
  const Number deviation = std::sqrt((squares - offsets * offsets / total) / total);
  if (std::abs(got.deviation() - deviation) <=
      1e-9L * deviation + 1e-22L * std::abs(centre) + 1e-140L)
    return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << "the deviation is " << got.deviation() << ", not " << deviation;
}

}  // namespace

ValueTrial::ValueTrial(std::uint64_t seed) : dice(~seed), first_(seed), type_(first_.type) {
  if (dice.one_in(2)) {
    length_ = dice.pick({70'000U, 100'003U, 20'000U, 4097U});
  } else {
    rows_ = dice.pick({1U, 2U, 7U, 300U});
    length_ = dice.below(dice.pick({3U, 40U, rows_ > 7 ? 300U : 9000U}));
    labels_ = dice.pick({0U, 0U, 1U, 200U});
    has_mask_ = dice.one_in(3);
    rows_interleave_ = dice.one_in(3);
  }
  const std::size_t count = rows_ * length_;
  const std::size_t size = size_of(type_);
  const std::uint64_t row_groups = std::max<std::uint64_t>(labels_, 1);
  sorted_.resize(rows_ * row_groups);
  nans_.resize(sorted_.size());

  weighted_.resize(sorted_.size());
  Dice scales(seed);
  weight_type_ = scales.pick({SampleType::u8, SampleType::i32, SampleType::f32, SampleType::f64});
  const double unit = core::is_floating(weight_type_) ? scales.pick({1.0, 0x1p-90, 0x1p70}) : 1;
  const std::uint64_t kinds =
      weight_type_ == SampleType::u8 ? 256 : scales.pick({2U, 5U, 1U << 24});

  // The labels, the mask, the values, and then the weights.
  const std::size_t first_weight = 2 * count + first_.offset + count * size;
  bytes.resize(first_weight + count * size_of(weight_type_));
  for (std::size_t index = 0; const std::uint64_t bits : draw_bits(count)) {
    const std::uint64_t label = labels_ > 0 ? dice.below(labels_ + 1) : 0;
    const bool is_kept = !has_mask_ || !dice.one_in(3);
    bytes[index] = static_cast<std::byte>(label);
    bytes[count + index] = static_cast<std::byte>(is_kept);
    const double weight = static_cast<double>(scales.below(kinds)) * unit;
    store(2 * count + first_.offset + index * size, bits, type_);
    store(first_weight + index * size_of(weight_type_), core::bits_of(weight_type_, weight),
          weight_type_);
    if (is_kept) ++occurrences_[bits & core::sort_keys_of(type_).last_key];
    const std::uint64_t row = rows_interleave_ ? index % rows_ : index / length_;
    ++index;
    if (!is_kept || label == row_groups) continue;
    const Number value = core::value_of(type_, bits);
    std::isnan(value) ? void(++nans_[row * row_groups + label])
                      : sorted_[row * row_groups + label].push_back(value);
    if (!std::isnan(value)) weighted_[row * row_groups + label].emplace_back(value, weight);
  }
  for (auto& group : weighted_) std::ranges::sort(group);
  for (std::vector<Number>& group : sorted_) std::ranges::sort(group);
}

void ValueTrial::store(std::size_t offset, std::uint64_t bits, SampleType type) {
  const std::span own = std::span(bytes).subspan(offset, size_of(type));
  std::memcpy(own.data(), &bits, own.size());
  if (first_.byte_order != std::endian::native) std::ranges::reverse(own);
}

std::vector<std::uint64_t> ValueTrial::draw_bits(std::size_t count) {
  const std::uint64_t one =
      dice.pick({dice.bits(), dice.bits(), std::uint64_t{0}, ~std::uint64_t{0}});
  const std::uint64_t other = dice.pick({dice.bits(), one + 1, one - 1});
  const std::uint64_t period =
      dice.pick({3U, 64U, 67U, 71U, 79U, 83U, 37U});  // some are a sample's step
  const std::uint64_t kind = dice.below(8);
  const auto bell = [&] {
    const double value = (dice.fraction() + dice.fraction() - dice.fraction() - 0.4) * 90;
    return core::bits_of(type_, core::is_floating(type_) ? value : std::floor(value));
  };
  std::vector<std::uint64_t> all(count);
  for (std::uint64_t index = 0; index < count; ++index) {
    const std::array choices{dice.bits(),
                             bell(),
                             one,
                             dice.one_in(2) ? one : other,
                             one + index,
                             index % period == period / 2 ? one : bell(),
                             dice.one_in(9) ? bell() : one,
                             one + dice.below(50)};
    all[index] = choices.at(kind);
  }
  return all;
}

GroupedValues ValueTrial::input(const void* copy, bool has_weights) const {
  const auto* const start = static_cast<const std::byte*>(copy != nullptr ? copy : bytes.data());
  const std::size_t count = rows_ * length_;
  const auto array_at = [&](std::size_t offset, SampleType type) {
    Array array{
        count > 0 ? start + offset : nullptr, type, {rows_, length_}, {}, first_.byte_order};
    const auto size = static_cast<std::int64_t>(size_of(type));
    if (rows_interleave_) array.strides = {size, size * static_cast<std::int64_t>(rows_)};
    return array;
  };
  GroupedValues values{.values = array_at(2 * count + first_.offset, type_), .batch_rank = 1};
  if (has_mask_) values.keep = {array_at(count, SampleType::u8)};
  if (has_weights)
    values.weights = array_at((2 + size_of(type_)) * count + first_.offset, weight_type_);
  if (labels_ == 0) return values;
  values.columns = {array_at(0, SampleType::u8)};
  values.axes = {Axis::integer(labels_, 0, static_cast<Number>(labels_))};
  return values;
}

Options ValueTrial::options(bool with_gpu, Memory memory) {
  Options options = first_.options(with_gpu, memory);
  options.kernel.reset();
  options.partition = Partition::input;
  return options;
}

testing::AssertionResult ValueTrial::quantiles_are_right(engine::EngineImpl& engine,
                                                         const Options& options, const void* copy) {
  Quantiles wanted{{}, dice.pick({QuantileMethod::lower, QuantileMethod::higher}), !dice.one_in(3)};
  wanted.q.resize(dice.pick({1U, 2U, 3U, 3U, 20U}));
  for (double& q : wanted.q) q = dice.pick({dice.fraction(), dice.fraction(), 0.0, 1.0, 0.5, 1e-4});
  query::Runner runner(engine, options);
  query::QuantileQuery query({type_, wanted}, query::grouping_of(input(copy)));
  run(query, query::block_of(input(copy)), runner);
  const query::FoundQuantiles results = std::move(query).finish();
  for (std::size_t index = 0; index < sorted_.size() * wanted.q.size(); ++index) {
    const std::size_t group = index / wanted.q.size();
    const Number found = results.values.at(index % wanted.q.size() * sorted_.size() + group);
    const std::vector<Number>& sorted = sorted_[group];
    Number right = core::is_floating(results.values.type()) ? NAN : 0;
    if (!sorted.empty() && (wanted.skip_nan || nans_[group] == 0)) {
      const double rank =
          static_cast<double>(sorted.size() - 1) * wanted.q[index % wanted.q.size()];
      const bool is_lower = wanted.method == QuantileMethod::lower;
      right = sorted[static_cast<std::size_t>(is_lower ? std::floor(rank) : std::ceil(rank))];
    }
    if (!same(found, right)) {
      return testing::AssertionFailure() << "result " << index << " of " << name_of(type_) << " is "
                                         << found << ", not " << right;
    }
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult ValueTrial::statistics_are_right(engine::EngineImpl& engine,
                                                          const Options& options,
                                                          const void* copy) const {
  query::Runner runner(engine, options);
  query::StatisticsQuery query(query::grouping_of(input(copy)));
  run(query, query::block_of(input(copy)), runner);
  const std::vector<Statistics> found = query.finish_each();
  for (std::size_t group = 0; group < sorted_.size(); ++group) {
    testing::AssertionResult result =
        are_statistics_of(found.at(group), sorted_[group], nans_[group], !core::is_floating(type_));
    if (!result) return result << " in group " << group << " of " << name_of(type_);
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult ValueTrial::weighted_answers_are_right(engine::EngineImpl& engine,
                                                                const Options& options,
                                                                const void* copy) {
  Quantiles wanted{{}, QuantileMethod::inverted_cdf, true};
  wanted.q.resize(dice.pick({1U, 3U, 3U, 20U}));
  for (double& q : wanted.q) q = dice.pick({dice.fraction(), 0.0, 1.0, 0.5, 0.1, 1e-4});
  const GroupedValues values = input(copy, true);
  query::Runner runner(engine, options);
  query::WeightedStatisticsQuery statistics(query::grouping_of(values), true);
  run(statistics, query::block_of(values), runner);
  bool has_weightless = false;
  for (std::size_t group = 0; const Statistics& own : statistics.finish_each()) {
    has_weightless = has_weightless || (own.count > 0 && own.weight == 0);
    testing::AssertionResult result = are_weighted_statistics_of(own, weighted_[group++]);
    if (!result) return result << " in group " << group - 1 << " of " << name_of(type_);
  }

  query::QuantileQuery quantiles({type_, wanted}, query::grouping_of(values));
  std::optional<query::FoundQuantiles> results;
  try {
    run(quantiles, query::block_of(values), runner);
    results = std::move(quantiles).finish();
  } catch (const InvalidArgument& error) {
    return testing::AssertionResult(has_weightless && labels_ == 0) << error.what();
  }
  if (has_weightless && labels_ == 0) return testing::AssertionFailure() << "a row weighs nothing";
  for (std::size_t index = 0; index < results->values.size(); ++index) {
    Number right =
        weighted_quantile(weighted_[index % weighted_.size()], wanted.q[index / weighted_.size()]);
    if (std::isnan(right) && !core::is_floating(results->values.type())) right = 0;
    if (!same(results->values.at(index), right)) {
      return testing::AssertionFailure()
             << "weighted result " << index << " of " << name_of(type_) << " is "
             << results->values.at(index) << ", not " << right;
    }
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult ValueTrial::labels_are_right(engine::EngineImpl& engine,
                                                      const Options& options,
                                                      const void* copy) const {
  const GroupedValues values = input(copy);
  const query::Block block{{.columns = {values.values}, .keep = values.keep}};
  query::Runner runner(engine, options);
  query::LabelQuery query(type_);
  run(query, block, runner);
  std::vector<std::uint64_t> labels = std::move(query).finish();
  std::ranges::sort(labels);
  if (!std::ranges::equal(labels, occurrences_, {}, {}, [](const auto& one) { return one.first; }))
    return testing::AssertionFailure()
           << "there are " << labels.size() << " labels, not " << occurrences_.size();
  if (labels.size() < 2) return testing::AssertionSuccess();

  // The first has no bin.
  Histogram counts(core::Labels::axis_of(std::span(labels).subspan(1)));
  std::ignore = engine.fill(counts, block.records, options);
  for (std::size_t bin = 0; bin < counts.counts().size(); ++bin) {
    if (counts.counts()[bin] != occurrences_.at(labels[bin + 1]))
      return testing::AssertionFailure() << "label " << labels[bin + 1] << " has a wrong count";
  }
  return testing::AssertionSuccess();
}

}  // namespace cohist::test
