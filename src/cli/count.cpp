#include <fmt/format.h>

#include "cohist/cohist.hpp"
#include "src/cli/channel_counter.hpp"
#include "src/cli/count_input.hpp"
#include "src/cli/presenter.hpp"
#include "src/engine/value_counts.hpp"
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

std::vector<Axis> find_axes(CountInput& input, Engine& engine) {
  std::vector<Extent> extents;
  std::vector<Axis> axes;
  for (const experiment::AxisRule& rule : input.axis_rules()) {
    axes.push_back(rule.axis(input.contents().fields[axes.size()].type, [&] {
      if (extents.empty()) extents = input.find_extents(engine);
      return extents[axes.size()];
    }));
  }
  return axes;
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

}  // namespace

int run_count(const CountRequest& request) {
  io::check_outputs({request.presentation.output, request.trace}, request.files);
  Presenter presenter(request.presentation);
  CountInput input(request);
  presenter.check_axes(input.axis_rules().size());
  std::optional<io::Output> trace;
  if (request.trace) trace.emplace(*request.trace);
  check_size(input);

  Engine engine;
  const bool by_value = counts_by_value(request, input);
  const SampleType type = input.contents().fields.front().type;
  ChannelCounter counter(
      request, input.contents(),
      by_value ? std::vector{engine::axis_of_values(type)} : find_axes(input, engine), engine);
  input.for_each_block([&](const io::Block& block) { counter.add(block); });
  io::Block nothing;
  std::size_t record_bytes = request.reading.weights ? sizeof(double) : 0;
  for (const io::Field& field : input.contents().fields) {
    nothing.columns.push_back({.type = field.type});
    record_bytes += size_of(field.type);
  }
  if (request.reading.weights) nothing.weights = {.type = SampleType::i64};
  if (counter.run.workers.empty()) counter.add(nothing);  // wrong options are refused all the same
  if (by_value) counter.regroup(type, input.axis_rules().front().bin_count());
  counter.finish();

  if (trace) {
    trace->write(report::chrome_trace(counter.run.trace));
    trace->commit();
  }
  presenter.present(counter.result, &counter.run, record_bytes);
  return 0;
}

}  // namespace cohist::cli
