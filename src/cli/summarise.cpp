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
  return std::move(done).finish().numbers();
}

void measure(query::StatisticsQuery&& done, report::Summary& summary) {
  const Statistics& numbers = summary.numbers = done.finish_each().front();
  // A double may not lie between 64-bit integers, so those get the nearest one of their own.
  const Number mean = numbers.sum / static_cast<Number>(numbers.count);
  const bool is_long = std::abs(mean) >= 0x1p53L && core::is_whole(std::rint(mean)) &&
                       !core::is_floating(done.type());
  summary.mean = is_long ? std::clamp(std::rint(mean), numbers.min, numbers.max) : numbers.mean();
  summary.deviation = std::move(done).finish().front().as<double>().front();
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

  const std::vector wanted_column{query::Statistic::deviation};  // whose square may overflow
  EachChannel<query::StatisticsQuery> statistics(names.size(), grouping, wanted_column, true);
  EachChannel<query::QuantileQuery> each(apart, rule, grouping, expected);
  EachChannel<query::QuantileQuery> all(pooled, rule, grouping);
  Together queries({&statistics, &each, &all});
  input.purpose = "measuring";
  run(queries, input, runner);
  if (!statistics.runs.note.empty()) say(statistics.runs.note);

  std::vector<report::Summary> summaries;
  report::Summary total;
  query::StatisticsQuery together(grouping, wanted_column);
  for (std::size_t channel = 0; channel < names.size(); ++channel) {
    report::Summary own{.name = names[channel], .ignored = input.census()[channel].ignored};
    together.merge(statistics.queries[channel]);
    measure(std::move(statistics.queries[channel]), own);
    own.nan =
        input.census()[channel].in_blocks - own.numbers.count + input.census()[channel].missing;
    total.nan += own.nan;
    total.ignored += own.ignored;
    if (apart > 0) summaries.emplace_back(own).percentiles = percentiles_of(each.queries[channel]);
  }
  measure(std::move(together), total);
  if (pooled > 0) summaries.emplace_back(total).percentiles = percentiles_of(all.queries.front());
  return summaries;
}

}  // namespace cohist::cli
