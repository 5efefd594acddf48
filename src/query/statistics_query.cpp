#include "src/query/statistics_query.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>

#include "src/core/sample_values.hpp"
#include "src/engine/engine_impl.hpp"
#include "src/engine/tuning.hpp"

namespace cohist {

namespace {

Number weight_of(const Statistics& group) {
  return group.weight ? *group.weight : static_cast<Number>(group.count);
}

}  // namespace

double Statistics::mean() const {
  return weight_of(*this) > 0 ? static_cast<double>(sum / weight_of(*this)) : NAN;
}

double Statistics::deviation() const {
  return weight_of(*this) > 0
             ? std::sqrt(squared_deviations / static_cast<double>(weight_of(*this)))
             : NAN;
}

/// By Chan, Golub and LeVeque's rule.
Statistics& Statistics::operator+=(const Statistics& other) {
  if (other.count == 0) return *this;
  if (count == 0) return *this = other;
  const Number own = weight_of(*this);
  const Number others = weight_of(other);
  const Number apart =
      min == max && other.min == other.max ? other.min - min : other.sum / others - sum / own;
  const Number between = own > 0 && others > 0 ? apart * apart * own * others / (own + others) : 0;
  squared_deviations += other.squared_deviations + static_cast<double>(between);
  if (weight || other.weight) weight = static_cast<double>(own + others);
  count += other.count;
  sum += other.sum;
  min = std::fmin(min, other.min);
  if (std::isnan(other.max) || other.max > max) max = other.max;
  return *this;
}

namespace query {

using Total = core::ExactSums::Total;

namespace {

/// Whether a histogram and a weighted one give all that is wanted, and sooner.
std::optional<CountQuery> plain_counts(const Grouping& grouping,
                                       std::span<const Statistic> wanted) {
  if (wanted.empty() || std::ranges::max(wanted) > Statistic::mean || grouping.axes.empty() ||
      grouping.cells().cells() <= tuning::most_cells_of_moments)
    return std::nullopt;
  return CountQuery({grouping.axes, Weights::none, grouping.batch});
}

}  // namespace

StatisticsQuery::StatisticsQuery(Grouping grouping, std::vector<Statistic> wanted, bool skips_nan)
    : grouping_(std::move(grouping)),
      groups_(grouping_.cells()),
      keys_(core::sort_keys_of(grouping_.type)),
      skips_nan_(skips_nan),
      wanted_(std::move(wanted)),
      counts_(skips_nan ? std::nullopt : plain_counts(grouping_, wanted_)),
      sums_(counts_ ? kernels::Summing::integers : kernels::Summing::moments, groups_.cells()) {}

void StatisticsQuery::add(const Block& block, Runner& runner) {
  const GroupedValues input = grouping_.values_in(block);
  if (!counts_)
    return runner.record(runner.engine.sum_values(sums_, input, skips_nan_, runner.options));
  Records records{.columns = input.columns, .keep = input.keep, .skip = input.skip};
  if (std::ranges::any_of(wanted_, [](Statistic one) { return one != Statistic::sum; }))
    counts_->add({records}, runner);
  records.weights = input.values;
  runner.record(runner.engine.sum_weights(sums_, {input.axes, Weights::reals, grouping_.batch},
                                          records, runner.options));
}

void StatisticsQuery::save(Message& message) const {
  put_sums(message, sums_);
  if (counts_) counts_->save(message);
}

void StatisticsQuery::merge(MessageReader& message) {
  take_sums(message, sums_);
  if (counts_) counts_->merge(message);
}

void StatisticsQuery::merge(const StatisticsQuery& other) {
  support::require(other.sums_.cells() == sums_.cells(), "the statistics differ in their groups");
  other.sums_.for_each_sum([this](int unit, std::size_t cell, const std::uint64_t* words) {
    sums_.add(unit, cell, words);
  });
}

template <class Visit>
void StatisticsQuery::for_each_group(support::Range cells, const Visit& visit) const {
  sums_.for_each_total(cells, [&](std::size_t cell, const Total& total) {
    if (const std::optional group = groups_.group_of(cell)) visit(*group, total);
  });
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
  const double special = counts_ ? total.special_sum : special_sum(total.keys);
  if (special != 0) return special;
  return statistic == Statistic::sum ? total.sum.to_double()
                                     : static_cast<double>(total.sum.to_number() / count);
}

bool StatisticsQuery::store(std::size_t column, std::uint64_t group, const Total& total) const {
  const Column& own = columns_[column];
  if (own.type() == SampleType::f64) {
    own.as<double>()[group] = real_of(wanted_[column], total);
    return true;
  }
  const bool is_count = wanted_[column] == Statistic::count;
  const std::uint64_t word = own.as<std::uint64_t>()[group] =
      is_count ? total.keys.count : total.sum.words.front();
  return is_count || total.sum.to_integer() == kernels::IntegerSum::of(word, own.type()).value();
}

/// Returns false if an integer does not fit. `counts` are by cell, if the sums have none.
bool StatisticsQuery::round(support::Range cells, std::span<const std::uint64_t> counts) const {
  // First as if each had a sum of 0, since those are not visited.
  const support::Range groups{groups_.groups_before(cells.begin), groups_.groups_before(cells.end)};
  for (std::size_t column = 0; column < columns_.size(); ++column) {
    const Column& own = columns_[column];
    if (wanted_[column] > Statistic::sum)
      std::ranges::fill(own.as<double>().subspan(groups.begin, groups.size()), NAN);
    for (std::uint64_t group = groups.begin; !counts.empty() && group < groups.end; ++group) {
      const std::uint64_t count = counts[groups_.cell_of(group)];
      if (count > 0)
        own.as<std::uint64_t>()[group] = wanted_[column] == Statistic::count ? count : 0;
    }
  }
  bool all_fit = true;
  for_each_group(cells, [&](std::uint64_t group, Total total) {
    if (!counts.empty()) total.keys.count = counts[groups_.cell_of(group)];
    for (std::size_t column = 0; column < columns_.size(); ++column)
      all_fit &= store(column, group, total);
  });
  return all_fit;
}

void StatisticsQuery::round(const core::ExactSums::Sharing& share) {
  if (columns_.size() == wanted_.size()) return;
  const SampleType whole = grouping_.type == SampleType::u64 ? SampleType::u64 : SampleType::i64;
  for (const Statistic statistic : wanted_) {
    const bool is_whole = statistic == Statistic::sum && !core::is_floating(grouping_.type);
    const SampleType type = is_whole ? whole : SampleType::f64;
    columns_.emplace_back(statistic == Statistic::count ? SampleType::i64 : type, groups_.groups());
  }
  const std::optional histogram =
      counts_ ? std::optional(std::move(*counts_).finish()) : std::nullopt;
  const std::span counts = histogram ? core::Slots(*histogram).as<const std::uint64_t>()
                                     : std::span<const std::uint64_t>();
  std::atomic<bool> overflows = false;
  const auto round_cells = [&](support::Range cells) {
    if (!round(cells, counts)) overflows = true;
  };
  share(groups_.cells(), round_cells);
  if (!overflows) return;
  for (std::size_t column = 0; column < columns_.size(); ++column) {
    if (wanted_[column] == Statistic::sum)
      columns_[column] = Column(SampleType::f64, groups_.groups());
  }
  share(groups_.cells(), round_cells);
}

std::vector<Column> StatisticsQuery::finish() && {
  round(core::ExactSums::alone);
  return std::move(columns_);
}

std::vector<Statistics> StatisticsQuery::finish_each(const core::ExactSums::Sharing& share) const {
  std::vector<Statistics> found(groups_.groups());
  const auto finish_one = [&](std::uint64_t group, const Total& total) {
    found[group] = {total.keys.count, total.sum.to_number() + special_sum(total.keys),
                    core::value_of_key(grouping_.type, keys_, total.keys.least()),
                    core::value_of_key(grouping_.type, keys_, total.keys.greatest),
                    static_cast<double>(squared_deviations(total))};
  };
  share(groups_.cells(), [&](support::Range cells) { for_each_group(cells, finish_one); });
  return found;
}

std::vector<Number> StatisticsQuery::whole_means() const {
  std::vector<Number> means(groups_.groups());
  for_each_group({0, groups_.cells()}, [&](std::uint64_t group, const Total& total) {
    means[group] = core::nearest_quotient(total.sum.to_integer().value(), total.keys.count);
  });
  return means;
}

}  // namespace query
}  // namespace cohist
