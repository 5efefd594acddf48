#include <algorithm>

#include "cohist/error.hpp"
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
  const bool as_json = request.format == "json";
  const SummariesOf wanted = as_json ? SummariesOf::both : SummariesOf::channels;
  if (!input.has_groups()) return summarise(input, {percents, wanted}, runner);
  const auto groups = std::make_shared<const Groups>(input, runner);
  return summarise(input, {percents, as_json ? wanted : SummariesOf::nothing, wanted, groups},
                   runner);
}

std::vector<std::string> key_names_of(const io::ReadOptions& reading) {
  return reading.labels ? std::vector<std::string>{"label"} : reading.group_by;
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
  io::Output output;
  if (as_json) {
    report::write_summary_json(output, whole, each, request.percentiles);
  } else {
    report::write_summary_table(
        output, each.empty() ? std::span(&whole, 1) : each,
        {request.percentiles, key_names_of(request.input.reading), request.format == "csv"});
  }
  output.commit();
  return 0;
}

}  // namespace cohist::cli
