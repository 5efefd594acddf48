#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cohist/cohist.hpp"
#include "src/cli/channel_counter.hpp"
#include "src/cli/console.hpp"
#include "src/cli/count_input.hpp"
#include "src/cli/presenter.hpp"
#include "src/cli/summarise.hpp"
#include "src/report/chart.hpp"
#include "src/report/trace_formats.hpp"

namespace cohist::cli {
namespace {

void check_size(const CountInput& input, const Groups* groups) {
  const std::size_t channels =
      groups != nullptr ? groups->size() : input.contents().channels.size();
  std::vector<std::uint64_t> bins;
  auto all = static_cast<double>(channels);
  for (const experiment::AxisRule& rule : input.axis_rules()) {
    all *= static_cast<double>(bins.emplace_back(rule.bin_count()));
  }
  if (all <= max_bins) return;
  throw InvalidArgument(fmt::format(
      "{}{} bins are over 2^27 in all; give fewer --bins{}",
      channels > 1 ? fmt::format("{} {} of ", channels, groups != nullptr ? "groups" : "channels")
                   : "",
      fmt::join(bins, " x "), channels > 1 && groups == nullptr ? ", or one --channel" : ""));
}

/// The axes that were asked for, and those to draw if they differ. Left to itself, a picture of
/// whole numbers has bars of equal whole widths, since others would make a comb of it.
struct Axes {
  std::vector<Axis> asked;
  std::optional<std::vector<Axis>> drawn;
};

Axes find_axes(CountInput& input, ChannelRanges& ranges, query::Runner& runner) {
  std::vector<Axis> asked;
  std::vector<Axis> drawn;
  for (const experiment::AxisRule& rule : input.axis_rules()) {
    const std::size_t index = asked.size();
    std::optional<Axis> whole;
    asked.push_back(rule.axis(input.contents().fields[index].type, [&] {
      input.purpose = "finding the range";
      run(ranges, input, runner);
      if (rule.is_open() && ranges.is_whole(index))
        whole = experiment::whole_bins(ranges.extent(index), rule.bin_count());
      return ranges.extent(index);
    }));
    drawn.push_back(whole.value_or(asked.back()));
  }
  return {asked, drawn != asked ? std::optional(drawn) : std::nullopt};
}

struct Counted {
  report::Result result;
  std::optional<report::Result> drawn;  // if it differs, and the numbers are wanted too
  Report run;
};

Counted count(const CountRequest& request, CountInput& input, const ChannelRanges& ranges,
              const Axes& axes, const Groups* groups, query::Runner& runner, query::Later later) {
  const bool is_only_drawn = axes.drawn && !request.presentation.gives_numbers();
  ChannelCounter counter(request, input, is_only_drawn ? *axes.drawn : axes.asked, ranges, groups);
  std::optional<ChannelCounter> second;
  if (axes.drawn && !is_only_drawn) second.emplace(request, input, *axes.drawn, ranges, groups);
  Together both({&counter, second ? &*second : nullptr});
  input.purpose = "counting";
  run(both, input, runner, later);
  if (counter.runs().workers.empty() &&
      groups == nullptr) {  // wrong options are refused all the same
    query::Block nothing;
    for (const io::Field& field : input.contents().fields)
      nothing.records.columns.push_back(array(Samples{.type = field.type}));
    if (request.reading.weights) nothing.records.weights = array(Samples{.type = SampleType::i64});
    counter.add(nothing, runner);
  }
  Counted counted{counter.finish(), second ? std::optional(second->finish()) : std::nullopt,
                  counter.runs()};
  if (!counted.run.note.empty()) say(counted.run.note);
  if (request.verify) say("verified: every bin equals a serial count");
  if (axes.drawn) (second ? *counted.drawn : counted.result).integers = !request.clamp;
  return counted;
}

void measure_by_value(report::Result& drawn, const ChannelRanges& ranges) {
  report::Result by_value{.channels = {}, .integers = true};
  for (const query::RangeQuery& own : ranges.each.queries)
    by_value.channels.push_back({"", own.by_value().value()});
  drawn.measures = by_value.measures_from_bins();
}

/// Takes the chart's measures from the samples, unless the bins give them exactly.
void measure_samples(report::Result& drawn, CountInput& input, Engine& engine, const Options& asked,
                     const std::shared_ptr<const Groups>& groups) {
  drawn.measures = drawn.measures_from_bins();
  const auto is_exact = [](const auto& measures) { return measures && measures->are_exact(); };
  if (!input.is_at_hand() || std::ranges::all_of(drawn.measures, is_exact)) return;
  const Options options{.threads = asked.threads > 0U ? asked.threads : std::nullopt, .blocks = 0};
  query::Runner runner(engine, options);
  const bool is_summed = drawn.channels.size() > report::most_panels;
  SummaryWish wish{report::chart_percents, is_summed ? SummariesOf::all : SummariesOf::channels};
  if (groups && !is_summed) wish = {wish.percents, SummariesOf::nothing, wish.whole, groups};
  const report::FileSummary found = summarise(input, wish, runner);
  std::vector<report::Summary> panels =
      found.whole.all ? std::vector{*found.whole.all} : found.whole.channels;
  for (std::size_t group = 0; group < found.groups; ++group)
    panels.push_back(found.group_at(group).summaries.channels.front());
  drawn.measures.clear();
  for (const report::Summary& summary : panels) {
    std::optional<report::Measures>& measures = drawn.measures.emplace_back();
    if (summary.numbers.count == 0) continue;
    measures = {{summary.mean, summary.mean}, {}};
    for (const Number value : summary.percentiles) measures->percentiles.push_back({value, value});
  }
}

}  // namespace

int run_count(const CountRequest& request) {
  Presenter presenter(request.presentation, request.files, request.trace);
  CountInput input(request);
  presenter.check_axes(input.axis_rules().size());
  std::optional<io::Output> trace;
  if (request.trace) trace.emplace(*request.trace);
  check_size(input, nullptr);

  Engine engine;
  Options options = request.options;
  options.trace = request.trace.has_value();
  query::Runner runner(engine, options);
  auto groups = input.has_groups() ? std::make_shared<const Groups>(input, runner) : nullptr;
  if (groups && groups->size() == 0) groups.reset();
  check_size(input, groups.get());
  ChannelRanges ranges(request, input);
  const bool measures = request.presentation.format == "chart" && input.axis_rules().size() == 1 &&
                        !request.reading.weights;
  Counted counted = count(request, input, ranges, find_axes(input, ranges, runner), groups.get(),
                          runner, measures ? query::Later::welcome : query::Later::none);
  report::Result& drawn = counted.drawn ? *counted.drawn : counted.result;
  if (ranges.is_by_value() && request.presentation.draws()) {
    measure_by_value(drawn, ranges);
  } else if (measures) {
    measure_samples(drawn, input, engine, request.options, groups);
  }

  if (trace) {
    trace->write(report::chrome_trace(counted.run.trace));
    trace->commit();
  }
  std::size_t record_bytes = request.reading.weights ? sizeof(double) : 0;
  for (const io::Field& field : input.contents().fields) record_bytes += size_of(field.type);
  presenter.present(counted.result, drawn, &counted.run, record_bytes);
  return 0;
}

}  // namespace cohist::cli
