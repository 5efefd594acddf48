#include "src/cli/summarise.hpp"

#include "src/cli/channel_queries.hpp"
#include "src/cli/console.hpp"
#include "src/query/quantile_query.hpp"
#include "src/query/statistics_query.hpp"

namespace cohist::cli {
namespace {

// The buckets of a channel take 1.5 MiB, unless it is told to expect few values.
constexpr std::size_t most_roomy_channels = 64;
constexpr std::uint64_t few_values = 4096;

/// The least power of ten that makes each fraction whole, as it was written.
std::uint64_t denominator_of(std::span<const double> percents) {
  double scale = 1;
  for (const double percent : percents) {
    while (scale < 1e16 && std::rint(percent * scale) / scale != percent) scale *= 10;
  }
  return 100 * static_cast<std::uint64_t>(scale);
}

/// From there on, a double does not hold every integer.
bool has_long_mean(const Statistics& numbers) {
  return std::abs(numbers.mean()) >= 0x1p53;
}

/// Of one channel or of all, for each group.
struct Measured {
  Measured(query::StatisticsQuery&& statistics, query::QuantileQuery&& quantiles,
           const query::Runner& runner)
      : numbers(statistics.finish_each(std::cref(runner))),
        whole_means(!core::is_floating(statistics.type()) &&
                            std::ranges::any_of(numbers, has_long_mean)
                        ? statistics.whole_means()
                        : std::vector<Number>()),
        deviations(std::move(std::move(statistics).finish().front())),
        percentiles(std::move(quantiles).finish()) {}

  [[nodiscard]] report::Summary of(std::size_t group, const CountInput::Census& census) const {
    report::Summary summary{.numbers = numbers[group], .deviation = deviations.as<double>()[group]};
    const Statistics& own = summary.numbers;
    summary.mean = !whole_means.empty() && has_long_mean(own) ? whole_means[group] : own.mean();
    summary.nan = census.in_blocks - own.count + census.missing;
    summary.ignored = census.ignored;
    summary.percentiles.resize(percentiles.values.size() / numbers.size());
    for (std::size_t index = 0; index < summary.percentiles.size(); ++index)
      summary.percentiles[index] = percentiles.at(index * numbers.size() + group);
    return summary;
  }

  /// g++ drops the calls of a function that only prefetches.
  [[gnu::always_inline]] void prefetch(std::size_t group) const {
    __builtin_prefetch(&numbers[group].count);
    __builtin_prefetch(&numbers[group].squared_deviations);
    __builtin_prefetch(&deviations.as<double>()[group]);
    const query::Column& values = percentiles.values;
    for (std::size_t index = group; index < values.size(); index += numbers.size())
      __builtin_prefetch(&values.bytes()[index * size_of(values.type())]);
  }

  std::vector<Statistics> numbers;
  std::vector<Number> whole_means;  // of integers, if any mean is long
  query::Column deviations;         // apart, since their squares may overflow
  query::FoundQuantiles percentiles;
};

/// The queries for one way to part the samples, and then their results.
class Measuring {
 public:
  Measuring(const io::Contents& contents, std::span<const double> percents, SummariesOf wanted,
            std::vector<Axis> axes)
      : names_(contents.channels),
        grouping_{contents.fields.front().type, std::move(axes)},
        statistics_(wanted == SummariesOf::nothing ? 0 : names_.size(), grouping_, columns_, true) {
    Quantiles quantiles{.q = {percents.begin(), percents.end()}, .skip_nan = true};
    for (double& q : quantiles.q) q /= 100;
    query::QuantileRule rule(grouping_.type, quantiles);
    rule.denominator = denominator_of(percents);
    const std::size_t apart =
        wanted == SummariesOf::channels || wanted == SummariesOf::both ? names_.size() : 0;
    const query::Expected expected{apart > most_roomy_channels ? std::optional(few_values)
                                                               : std::nullopt};
    each_.make(apart, rule, grouping_, expected);
    all_.make(wanted >= SummariesOf::all && apart != 1 ? 1 : 0, rule, grouping_);
    statistics_.channels = each_.channels = all_.channels = names_.size();
  }

  [[nodiscard]] std::vector<query::Query*> queries() { return {&statistics_, &each_, &all_}; }

  void finish(query::Runner& runner) {
    if (!statistics_.runs.note.empty()) say(statistics_.runs.note);
    if (!all_.queries.empty()) {
      query::StatisticsQuery together(grouping_, columns_);
      for (const query::StatisticsQuery& own : statistics_.queries) together.merge(own);
      pooled_.emplace(std::move(together), std::move(all_.queries.front()), runner);
    }
    for (std::size_t channel = 0; channel < each_.queries.size(); ++channel) {
      statistics_.queries[channel].conclude(runner);
      channels_.emplace_back(std::move(statistics_.queries[channel]),
                             std::move(each_.queries[channel]), runner);
    }
    statistics_.queries.clear();
    each_.queries.clear();
    all_.queries.clear();
  }

  /// Groups are listed in another order than they lie in memory.
  [[gnu::always_inline]] void prefetch(std::size_t group) const {
    for (const Measured& channel : channels_) channel.prefetch(group);
    if (pooled_) pooled_->prefetch(group);
  }

  /// census_of(channel) is that of the group.
  template <class CensusOf>
  [[nodiscard]] report::Summaries of(std::size_t group, const CensusOf& census_of) const {
    report::Summaries found;
    CountInput::Census total;
    for (std::size_t channel = 0; channel < names_.size(); ++channel) {
      const CountInput::Census own = census_of(channel);
      total = {total.in_blocks + own.in_blocks, total.missing + own.missing,
               total.ignored + own.ignored};
      if (!channels_.empty())
        found.channels.emplace_back(channels_[channel].of(group, own)).name = names_[channel];
    }
    if (pooled_) found.all = pooled_->of(group, total);
    return found;
  }

 private:
  std::vector<std::string> names_;
  query::Grouping grouping_;
  std::vector<query::Statistic> columns_{query::Statistic::deviation};
  EachChannel<query::StatisticsQuery> statistics_;
  EachChannel<query::QuantileQuery> each_;
  EachChannel<query::QuantileQuery> all_;
  std::vector<Measured> channels_;
  std::optional<Measured> pooled_;
};

}  // namespace

report::FileSummary summarise(CountInput& input, const SummaryWish& wish, query::Runner& runner) {
  const io::Contents& contents = input.contents();
  Measuring whole(contents, wish.percents, wish.whole, {});
  std::vector<query::Query*> queries = whole.queries();
  std::shared_ptr<Measuring> each;
  std::shared_ptr<GroupCensus> census;
  if (wish.groups) {
    each = std::make_shared<Measuring>(contents, wish.percents, wish.each_group,
                                       std::vector{wish.groups->axis()});
    census = std::make_shared<GroupCensus>(*wish.groups, contents.channels.size());
    std::ranges::copy(each->queries(), std::back_inserter(queries));
    queries.push_back(census.get());
  }
  Together together(queries);
  input.purpose = "measuring";
  run(together, input, runner);

  // Rows that are only counted were handed on as missing values.
  const bool only_counts = contents.fields.front().label.empty();
  const auto finished = [only_counts](report::Summaries found) {
    if (only_counts)
      found.channels.front().numbers.count = std::exchange(found.channels.front().nan, 0);
    return found;
  };
  report::FileSummary summary{.only_counts = only_counts, .channels = contents.channels.size()};
  whole.finish(runner);
  if (wish.whole != SummariesOf::nothing)
    summary.whole =
        finished(whole.of(0, [&](std::size_t channel) { return input.census()[channel]; }));
  if (!wish.groups) return summary;
  each->finish(runner);
  summary.groups = wish.groups->size();
  summary.group_at = [groups = wish.groups, each, census, finished](std::size_t index) {
    const std::uint32_t bin = groups->order()[index];
    const std::uint32_t later = groups->order()[std::min(index + 2, groups->size() - 1)];
    each->prefetch(later);
    census->prefetch(later);
    return report::Group{
        groups->key_at(index),
        finished(each->of(bin, [&](std::size_t channel) { return census->of(channel, bin); }))};
  };
  return summary;
}

}  // namespace cohist::cli
