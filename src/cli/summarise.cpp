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

std::vector<Number> percentiles_of(query::QuantileQuery& done) {
  return std::move(done).finish().wide;
}

}  // namespace

std::vector<report::Summary> summarise(CountInput& input, std::span<const double> percents,
                                       SummariesOf wanted, query::Runner& runner) {
  const std::vector<std::string>& names = input.contents().channels;
  const std::size_t apart = wanted == SummariesOf::all ? 0 : names.size();
  const std::size_t pooled = wanted != SummariesOf::channels && apart != 1 ? 1 : 0;
  const query::Grouping grouping{input.contents().fields.front().type};
  Quantiles quantiles{.q = {percents.begin(), percents.end()}, .skip_nan = true};
  for (double& q : quantiles.q) q /= 100;
  query::QuantileRule rule(grouping.type, quantiles);
  rule.is_wide = true;
  const query::Expected expected{apart > most_roomy_channels ? std::optional(few_values)
                                                             : std::nullopt};

  EachChannel<query::StatisticsQuery> statistics(names.size(), grouping,
                                                 query::Wanted{.skips_nan = true});
  EachChannel<query::QuantileQuery> each(apart, rule, grouping, expected);
  EachChannel<query::QuantileQuery> all(pooled, rule, grouping);
  Together queries({&statistics, &each, &all});
  input.purpose = "measuring";
  run(queries, input, runner);
  if (!statistics.runs.note.empty()) say(statistics.runs.note);

  std::vector<report::Summary> summaries;
  report::Summary total;
  for (std::size_t channel = 0; channel < names.size(); ++channel) {
    const Statistics numbers = statistics.queries[channel].of_group(0);
    const auto [in_blocks, missing, ignored] = input.census()[channel];
    const std::uint64_t nan = in_blocks - numbers.count + missing;
    if (apart > 0)
      summaries.push_back(
          {names[channel], numbers, nan, ignored, percentiles_of(each.queries[channel])});
    total.numbers += numbers;
    total.nan += nan;
    total.ignored += ignored;
  }
  if (pooled > 0) summaries.emplace_back(total).percentiles = percentiles_of(all.queries.front());
  return summaries;
}

}  // namespace cohist::cli
