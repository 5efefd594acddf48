#include <algorithm>

#include "cohist/error.hpp"
#include "src/cli/console.hpp"
#include "src/cli/summarise.hpp"
#include "src/cli/values.hpp"

namespace cohist::cli {
namespace {

std::vector<double> percents_of(const StatsRequest& request) {
  std::vector<double> percents;
  for (const std::string& text : request.percentiles) {
    const auto percent = static_cast<double>(parse_number("--percentiles", text));
    if (std::isnan(percent) || percent < 0 || percent > 100)
      throw InvalidArgument("--percentiles must be from 0 to 100, not " + text);
    percents.push_back(percent);
  }
  return percents;
}

report::FileSummary summarise_files(const StatsRequest& request, const CountRequest& files,
                                    Engine& engine, bool says_notes) {
  const std::vector<double> percents = percents_of(request);
  CountInput input(files);
  input.says_notes = says_notes;
  query::Runner runner(engine, files.options);
  std::vector<report::Summary> summaries =
      summarise(input, percents,
                request.format == "json" ? SummariesOf::both : SummariesOf::channels, runner);
  const report::Summary all = summaries.back();
  summaries.resize(input.contents().channels.size());
  return {"", std::move(summaries), all};
}

}  // namespace

int run_stats(const StatsRequest& request) {
  const std::vector<std::string>& paths = request.input.files;
  const bool as_json = request.format == "json";
  const bool has_both = request.each_file && as_json && paths.size() > 1;
  if (has_both && !std::ranges::all_of(paths, [](const std::string& path) {
        return io::size_if_regular(path).has_value();
      }))
    throw InvalidArgument(
        "--each-file with --format json reads each file twice, which a pipe cannot do");

  Engine engine;
  std::vector<report::FileSummary> each;
  CountRequest one = request.input;
  for (std::size_t index = 0; request.each_file && index < paths.size(); ++index) {
    one.files = {paths[index]};
    each.push_back(summarise_files(request, one, engine, !has_both));
    each.back().file = paths[index];
  }
  const report::FileSummary whole = each.empty() || has_both
                                        ? summarise_files(request, request.input, engine, true)
                                        : each.front();
  print(as_json ? report::summary_json(whole, each, request.percentiles)
                : report::summary_table(each.empty() ? std::span(&whole, 1) : each,
                                        request.percentiles, request.format == "csv"));
  return 0;
}

}  // namespace cohist::cli
