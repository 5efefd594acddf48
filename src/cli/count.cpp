#include <fmt/format.h>

#include "cohist/cohist.hpp"
#include "src/cli/console.hpp"
#include "src/cli/count_input.hpp"
#include "src/cli/presenter.hpp"
#include "src/core/sample_values.hpp"
#include "src/experiment/placed.hpp"
#include "src/experiment/reference.hpp"
#include "src/report/joined_report.hpp"
#include "src/report/trace_formats.hpp"

namespace cohist::cli {
namespace {

/// Fills a histogram for each channel, block by block.
class Tally {
 public:
  Tally(const CountRequest& request, const io::Contents& contents, const Axis& axis, Engine& engine)
      : request_(request),
        options_(request.options),
        engine_(engine),
        missing_(contents.channels.size()) {
    options_.trace = request.trace.has_value();
    result = {{}, contents.label, !core::is_floating(contents.data_type.type)};
    for (const std::string& name : contents.channels) {
      result.channels.push_back({name, Histogram(axis)});
      if (request.verify) references_.emplace_back(axis);
    }
  }

  void add(const io::Block& block) {
    report::Channel& channel = result.channels[block.channel];
    const bool names_device = options_.devices && !options_.devices->empty();
    const experiment::Placed placed(block.samples, request_.place,
                                    names_device ? options_.devices->front() : 0);
    report::append(run, engine_.fill(channel.histogram, placed.samples(), options_));
    if (request_.verify) references_[block.channel].add(block.samples);
    channel.ignored += block.ignored;
    missing_[block.channel] += block.missing;
  }

  void finish() {
    for (std::size_t index = 0; index < result.channels.size(); ++index) {
      Histogram& histogram = result.channels[index].histogram;
      if (const auto difference =
              request_.verify ? references_[index].difference(histogram) : std::nullopt) {
        throw Error("verification failed: " + *difference);
      }
      histogram.writable_row<std::uint64_t>().nan += missing_[index];
      if (!request_.clamp) continue;
      result.integers = result.integers && histogram.underflow() == 0 && histogram.overflow() == 0;
      histogram.clamp();
    }
    if (!run.note.empty()) say(run.note);
    if (request_.verify) say("verified: every bin equals a serial count");
  }

  report::Result result;
  Report run;

 private:
  const CountRequest& request_;
  Options options_;
  Engine& engine_;
  std::vector<experiment::Reference> references_;
  std::vector<std::uint64_t> missing_;
};

}  // namespace

int run_count(const CountRequest& request) {
  Presenter presenter(request.presentation);
  CountInput input(request);
  std::optional<io::Output> trace;
  if (request.trace) trace.emplace(*request.trace);
  const io::Contents& contents = input.contents();
  const SampleType type = contents.data_type.type;
  if (input.axis_rule().bin_count() > max_bins / contents.channels.size()) {
    throw InvalidArgument(fmt::format(
        "{} channels of {} bins are over 2^27 in all; give fewer --bins, or one --channel",
        contents.channels.size(), input.axis_rule().bin_count()));
  }

  Engine engine;
  Tally tally(request, contents,
              input.axis_rule().axis(type, [&] { return input.find_extent(engine); }), engine);
  input.for_each_block([&](const io::Block& block) { tally.add(block); });
  if (tally.run.workers.empty())
    tally.add({0, {.type = type}});  // wrong options are refused all the same
  tally.finish();

  if (trace) {
    trace->write(report::chrome_trace(tally.run.trace));
    trace->commit();
  }
  presenter.present(tally.result, &tally.run, size_of(type));
  return 0;
}

}  // namespace cohist::cli
