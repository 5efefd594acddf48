#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cohist/cohist.hpp"
#include "src/cli/channel_counter.hpp"
#include "src/cli/console.hpp"
#include "src/cli/count_input.hpp"
#include "src/cli/presenter.hpp"
#include "src/cli/summariser.hpp"
#include "src/query/range_query.hpp"
#include "src/report/chart.hpp"
#include "src/report/trace_formats.hpp"

namespace cohist::cli {
namespace {

void check_size(const CountInput& input) {
  const std::size_t channels = input.contents().channels.size();
  std::vector<std::uint64_t> bins;
  auto all = static_cast<double>(channels);
  for (const experiment::AxisRule& rule : input.axis_rules()) {
    all *= static_cast<double>(bins.emplace_back(rule.bin_count()));
  }
  if (all <= max_bins) return;
  throw InvalidArgument(fmt::format("{}{} bins are over 2^27 in all; give fewer --bins{}",
                                    channels > 1 ? fmt::format("{} channels of ", channels) : "",
                                    fmt::join(bins, " x "),
                                    channels > 1 ? ", or one --channel" : ""));
}

/// The axes that were asked for, and those to draw if they differ. Left to itself, a picture of
/// whole numbers has bars of equal whole widths, since others would make a comb of it.
struct Axes {
  std::vector<Axis> asked;
  std::optional<std::vector<Axis>> drawn;
};

Axes find_axes(CountInput& input, Engine& engine) {
  std::vector<Extent> extents;
  std::vector<Axis> asked;
  std::vector<Axis> drawn;
  for (const experiment::AxisRule& rule : input.axis_rules()) {
    const std::size_t index = asked.size();
    std::optional<Axis> whole;
    asked.push_back(rule.axis(input.contents().fields[index].type, [&] {
      if (extents.empty()) extents = input.find_extents(engine);
      if (rule.is_open() && input.is_whole(index))
        whole = experiment::whole_bins(extents[index], rule.bin_count());
      return extents[index];
    }));
    drawn.push_back(whole.value_or(asked.back()));
  }
  return {asked, drawn != asked ? std::optional(drawn) : std::nullopt};
}

/// Whether to read the files only once, and make the bins from a count of each value afterwards. A
/// chosen split, a trace and --verify are about the count on the axis that was asked for.
bool counts_by_value(const CountRequest& request, const CountInput& input) {
  const SampleType type = input.contents().fields.front().type;
  const std::size_t channels = input.contents().channels.size();
  return input.axis_rules().size() == 1 && input.axis_rules().front().spans_extent(type) &&
         !request.reading.weights && !request.verify && !request.trace &&
         request.place == Memory::pageable &&
         request.options.split.kind() == Split::Kind::automatic &&
         engine::pays_by_value(type, input.file_bytes() / size_of(type) / channels,
                               request.options);
}

struct Counted {
  report::Result result;
  std::optional<report::Result> drawn;  // if it differs, and the numbers are wanted too
  Report run;
};

Counted count(const CountRequest& request, CountInput& input, Axes axes, Engine& engine) {
  const bool is_only_drawn = axes.drawn && !request.presentation.gives_numbers();
  ChannelCounter counter(request, input.contents(), is_only_drawn ? *axes.drawn : axes.asked,
                         engine);
  std::optional<ChannelCounter> second;
  if (axes.drawn && !is_only_drawn) second.emplace(request, input.contents(), *axes.drawn, engine);
  input.for_each_block("counting", [&](const io::Block& block) {
    counter.add(block);
    if (second) second->add(block);
  });
  if (counter.run.workers.empty()) {  // wrong options are refused all the same
    io::Block nothing;
    for (const io::Field& field : input.contents().fields)
      nothing.columns.push_back({.type = field.type});
    if (request.reading.weights) nothing.weights = {.type = SampleType::i64};
    counter.add(nothing);
  }
  counter.finish();
  if (second) second->finish();
  if (!counter.run.note.empty()) say(counter.run.note);
  if (request.verify) say("verified: every bin equals a serial count");
  if (axes.drawn) (second ? *second : counter).result.integers = !request.clamp;
  return {std::move(counter.result),
          second ? std::optional(std::move(second->result)) : std::nullopt, std::move(counter.run)};
}

Counted count_by_value(const CountRequest& request, CountInput& input, Engine& engine) {
  const SampleType type = input.contents().fields.front().type;
  Counted counted = count(request, input, {{engine::axis_of_values(type)}, {}}, engine);
  const Extent extent = engine::extent_of_values(counted.result.total().histogram, type);
  const auto regrouped = [type](report::Result result, const Axis& axis) {
    for (report::Channel& channel : result.channels)
      channel.histogram = engine::regroup(channel.histogram, type, axis);
    return result;
  };
  const experiment::AxisRule& rule = input.axis_rules().front();
  if (request.presentation.draws()) {
    counted.result.measures = counted.result.measures_from_bins();
    const std::optional whole = experiment::whole_bins(extent, rule.bin_count());
    if (rule.is_open() && whole) counted.drawn = regrouped(counted.result, *whole);
  }
  counted.result = regrouped(std::move(counted.result), Axis::regular(rule.bin_count(), extent));
  return counted;
}

/// Takes the chart's measures from the samples, unless the bins give them exactly.
void measure_figures(report::Result& drawn, CountInput& input, Engine& engine,
                     const Options& asked) {
  drawn.measures = drawn.measures_from_bins();
  const auto is_exact = [](const auto& measures) { return measures && measures->are_exact(); };
  if (!input.is_at_hand() || std::ranges::all_of(drawn.measures, is_exact)) return;
  const Options options{.threads = asked.threads > 0U ? asked.threads : std::nullopt, .blocks = 0};
  using Of = Summariser::Of;
  Summariser summariser(input.contents(), report::chart_percents,
                        drawn.channels.size() > report::most_panels ? Of::all : Of::channels,
                        engine, options);
  drawn.measures.clear();
  for (const report::Summary& summary : summariser.summarise(input)) {
    const Number mean = summary.numbers.mean();
    drawn.measures.emplace_back();
    if (summary.numbers.count > 0) drawn.measures.back() = {{mean, mean}, summary.percentiles};
  }
}

}  // namespace

int run_count(const CountRequest& request) {
  Presenter presenter(request.presentation, request.files, request.trace);
  CountInput input(request);
  presenter.check_axes(input.axis_rules().size());
  std::optional<io::Output> trace;
  if (request.trace) trace.emplace(*request.trace);
  check_size(input);

  Engine engine;
  const bool by_value = counts_by_value(request, input);
  const bool measures = request.presentation.format == "chart" && !by_value &&
                        input.axis_rules().size() == 1 && !request.reading.weights;
  if (measures) input.keep_samples();
  Counted counted = by_value ? count_by_value(request, input, engine)
                             : count(request, input, find_axes(input, engine), engine);
  report::Result& drawn = counted.drawn ? *counted.drawn : counted.result;
  if (measures) measure_figures(drawn, input, engine, request.options);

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
