#include "src/query/weighted_statistics_query.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "src/engine/engine_impl.hpp"

namespace cohist::query {

WeightedStatisticsQuery::WeightedStatisticsQuery(Grouping grouping, bool skips_nan)
    : grouping_(std::move(grouping)),
      groups_(grouping_.cells()),
      keys_(core::sort_keys_of(grouping_.type)),
      skips_nan_(skips_nan),
      products_(new_sums()),
      weights_(new_sums()),
      deviations_(new_sums()) {}

core::ExactSums WeightedStatisticsQuery::new_sums() const {
  return weighted_sums_of(groups_.cells());
}

void WeightedStatisticsQuery::add(const Block& block, Runner& runner) {
  using enum kernels::Weighing::Summand;
  const GroupedValues input = grouping_.values_in(block);
  const double* const centres = has_means() ? means_.data() : nullptr;
  const auto sum = [&](core::ExactSums& sums, kernels::Weighing::Summand summand) {
    runner.record(runner.engine.sum_weighted(sums, input, {}, {summand, skips_nan_, centres},
                                             runner.options));
  };
  sum(products_, product);
  if (sums_weights()) sum(weights_, weight);
  if (has_means()) sum(deviations_, deviation);
}

void WeightedStatisticsQuery::advance() {
  if (is_done_) return;
  check_weights(products_);
  is_done_ = has_means();
  if (is_done_) {
    find_deviations();
  } else {
    found_.resize(groups_.cells() + 1, {{}, 0, 0, NAN});
    const support::Range cells{0, groups_.cells()};
    products_.for_each_total(cells, [&](std::size_t cell, const core::ExactSums::Total& total) {
      found_[cell].keys = total.keys;
      found_[cell].sum = total.rounded_sum();
    });
    weights_.for_each_total(cells, [&](std::size_t cell, const core::ExactSums::Total& total) {
      found_[cell].weight = total.rounded_sum();
    });
    find_means();
  }
  for (core::ExactSums* const sums : {&products_, &weights_, &deviations_}) *sums = new_sums();
}

/// Rounding may not take a mean beyond the values, so that equal values have no deviation.
void WeightedStatisticsQuery::find_means() {
  means_.resize(found_.size());
  std::ranges::transform(found_, means_.begin(), [this](const Found& own) -> double {
    if (!std::isfinite(own.weight) || own.weight == 0) return NAN;
    const double mean = own.sum / own.weight;
    if (!std::isfinite(mean)) return mean;
    return std::clamp(
        mean, static_cast<double>(core::value_of_key(grouping_.type, keys_, own.keys.least())),
        static_cast<double>(core::value_of_key(grouping_.type, keys_, own.keys.greatest)));
  });
}

/// The mean was rounded, and the sum of the offsets from it tells by how much.
void WeightedStatisticsQuery::find_deviations() {
  const support::Range cells{0, groups_.cells()};
  weights_.for_each_total(cells, [&](std::size_t cell, const core::ExactSums::Total& total) {
    if (total.keys.count != found_[cell].keys.count || total.rounded_sum() != found_[cell].weight)
      refuse_change();
  });
  std::vector<double> errors(found_.size());
  products_.for_each_total(cells, [&](std::size_t cell, const core::ExactSums::Total& total) {
    errors[cell] = total.rounded_sum() / found_[cell].weight;
  });
  deviations_.for_each_total(cells, [&](std::size_t cell, const core::ExactSums::Total& total) {
    if (total.has_specials()) return;
    const Number error = errors[cell];
    const Number variance = total.squares.to_number() / found_[cell].weight - error * error;
    const bool is_constant = total.keys.least() == total.keys.greatest;
    found_[cell].deviation =
        is_constant ? 0 : static_cast<double>(std::sqrt(std::max(variance, 0.0L)));
  });
}

void WeightedStatisticsQuery::save(Message& message) const {
  message.push_back(found_.size());
  const std::size_t first = message.size();
  message.resize(first + found_.size() * kernels::words_in<Found>);
  std::ranges::copy(std::as_bytes(std::span(found_)),
                    reinterpret_cast<std::byte*>(message.data() + first));
  for (const core::ExactSums* const sums : {&products_, &weights_, &deviations_})
    put_sums(message, *sums);
}

void WeightedStatisticsQuery::merge(MessageReader& message) {
  const std::uint64_t cells = message.next();
  MessageReader::expect(cells == found_.size() || cells == groups_.cells() + 1);
  const std::span saved = std::as_bytes(message.next(cells * kernels::words_in<Found>));
  if (cells > found_.size()) {
    found_.resize(cells);
    std::memcpy(found_.data(), saved.data(), saved.size());
    find_means();
  }
  for (core::ExactSums* const sums : {&products_, &weights_, &deviations_})
    take_sums(message, *sums);
}

std::vector<Column> WeightedStatisticsQuery::finish() const {
  support::require(is_done_, "the statistics need a further pass");
  std::vector<Column> columns;
  columns.emplace_back(SampleType::i64, groups_.groups());
  while (columns.size() < statistic_count + 1)
    columns.emplace_back(SampleType::f64, groups_.groups());
  for (std::uint64_t group = 0; group < groups_.groups(); ++group) {
    const std::uint64_t cell = groups_.cell_of(group);
    const auto& [keys, weight, sum, deviation] = found_[cell];
    const auto end_at = [&, count = keys.count](std::uint64_t key) {
      return count > 0 ? static_cast<double>(core::value_of_key(grouping_.type, keys_, key)) : NAN;
    };
    columns.front().as<std::uint64_t>()[group] = keys.count;
    for (std::size_t column = 1;
         const double real :
         {sum, means_[cell], deviation, end_at(keys.least()), end_at(keys.greatest), weight})
      columns[column++].as<double>()[group] = real;
  }
  return columns;
}

std::vector<Statistics> WeightedStatisticsQuery::finish_each() const {
  support::require(is_done_, "the statistics need a further pass");
  std::vector<Statistics> each(groups_.groups(), {.weight = 0});
  for (std::uint64_t group = 0; group < each.size(); ++group) {
    const auto& [keys, weight, sum, deviation] = found_[groups_.cell_of(group)];
    if (keys.count == 0) continue;
    each[group] = {keys.count,
                   sum,
                   core::value_of_key(grouping_.type, keys_, keys.least()),
                   core::value_of_key(grouping_.type, keys_, keys.greatest),
                   weight > 0 ? deviation * deviation * weight : 0,
                   weight};
  }
  return each;
}

}  // namespace cohist::query
