#include "src/query/statistics_query.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "src/core/sample_values.hpp"
#include "src/engine/engine_impl.hpp"

namespace cohist {

double Statistics::mean() const {
  return count > 0 ? static_cast<double>(sum / static_cast<Number>(count)) : NAN;
}

double Statistics::deviation() const {
  return count > 0 ? std::sqrt(squared_deviations / static_cast<double>(count)) : NAN;
}

/// By Chan, Golub and LeVeque's rule.
Statistics& Statistics::operator+=(const Statistics& other) {
  if (other.count == 0) return *this;
  if (count == 0) return *this = other;
  const auto own = static_cast<Number>(count);
  const auto others = static_cast<Number>(other.count);
  const Number apart =
      min == max && other.min == other.max ? other.min - min : other.sum / others - sum / own;
  squared_deviations +=
      other.squared_deviations + static_cast<double>(apart * apart * own * others / (own + others));
  count += other.count;
  sum += other.sum;
  min = std::fmin(min, other.min);
  if (std::isnan(other.max) || other.max > max) max = other.max;
  return *this;
}

namespace query {

using Total = core::ExactSums::Total;

StatisticsQuery::StatisticsQuery(Grouping grouping, bool skips_nan)
    : grouping_(std::move(grouping)),
      groups_(grouping_.cells()),
      keys_(core::sort_keys_of(grouping_.type)),
      skips_nan_(skips_nan),
      sums_(kernels::Summing::moments, groups_.cells()) {}

void StatisticsQuery::add(const Block& block, Runner& runner) {
  runner.record(
      runner.engine.sum_values(sums_, grouping_.values_in(block), skips_nan_, runner.options));
}

void StatisticsQuery::merge(const StatisticsQuery& other) {
  support::require(other.sums_.cells() == sums_.cells(), "the statistics differ in their groups");
  other.sums_.for_each_sum([this](int unit, std::size_t cell, const std::uint64_t* words) {
    sums_.add(unit, cell, words);
  });
}

template <class Visit>
void StatisticsQuery::for_each_group(const Visit& visit) const {
  const std::uint64_t row_cells = groups_.row_bins + core::slots_beside_bins;
  sums_.for_each_total([&](std::size_t cell, const Total& total) {
    const std::uint64_t row = groups_.rows == 1 ? 0 : cell / row_cells;
    const std::uint64_t bin = cell - row * row_cells - 1;
    if (bin < groups_.row_bins) visit(row * groups_.row_bins + bin, total);
  });
}

Number StatisticsQuery::value_of(std::uint64_t key) const {
  return key > keys_.last_number ? NAN : core::value_of(grouping_.type, keys_.bits(key));
}

double StatisticsQuery::special_sum(const kernels::Bucket& keys) const {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const bool has_floats = keys_.last_number < keys_.last_key;
  if (!has_floats || keys.greatest < keys_.last_number)
    return has_floats && keys.least() == 0 ? -infinity : 0;
  return keys.greatest > keys_.last_number || keys.least() == 0 ? NAN : infinity;
}

Number StatisticsQuery::squared_deviations(const Total& total) const {
  if (special_sum(total.keys) != 0) return NAN;
  core::ExactBuffer spread;
  spread.set_to_spread(total.keys.count, total.sum, total.squares);
  return spread.value().to_number() / static_cast<Number>(total.keys.count);
}

double StatisticsQuery::real_of(Statistic statistic, const Total& total) const {
  const auto count = static_cast<Number>(total.keys.count);
  if (statistic == Statistic::deviation)
    return static_cast<double>(std::sqrt(squared_deviations(total) / count));
  if (statistic == Statistic::min || statistic == Statistic::max) {
    const std::uint64_t key =
        statistic == Statistic::min ? total.keys.least() : total.keys.greatest;
    if (key > keys_.last_number) return NAN;
    return core::with_bits_of(grouping_.type, [&]<class Bits>(Bits) {
      return kernels::double_of(static_cast<Bits>(keys_.bits(key)), grouping_.type);
    });
  }
  if (const double special = special_sum(total.keys); special != 0) return special;
  return statistic == Statistic::sum ? total.sum.to_double()
                                     : static_cast<double>(total.sum.to_number() / count);
}

Column StatisticsQuery::finish(Statistic statistic) const {
  const bool is_count = statistic == Statistic::count;
  if (is_count || (statistic == Statistic::sum && !core::is_floating(grouping_.type))) {
    Column whole(!is_count && grouping_.type == SampleType::u64 ? SampleType::u64 : SampleType::i64,
                 groups_.groups());
    bool all_fit = true;
    for_each_group([&, words = whole.as<std::uint64_t>()](std::uint64_t group, const Total& total) {
      words[group] = is_count ? total.keys.count : total.sum.words.front();
      all_fit =
          all_fit && (is_count || total.sum.to_integer() ==
                                      kernels::IntegerSum::of(words[group], whole.type()).value());
    });
    if (all_fit) return whole;
  }
  Column column(SampleType::f64, groups_.groups());
  const std::span reals = column.as<double>();
  if (statistic != Statistic::sum) std::ranges::fill(reals, NAN);
  for_each_group(
      [&](std::uint64_t group, const Total& total) { reals[group] = real_of(statistic, total); });
  return column;
}

std::vector<Statistics> StatisticsQuery::finish_each() const {
  std::vector<Statistics> found(groups_.groups());
  for_each_group([&](std::uint64_t group, const Total& total) {
    found[group] = {total.keys.count, total.sum.to_number() + special_sum(total.keys),
                    value_of(total.keys.least()), value_of(total.keys.greatest),
                    static_cast<double>(squared_deviations(total))};
  });
  return found;
}

}  // namespace query
}  // namespace cohist
