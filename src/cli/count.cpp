#include <fmt/format.h>

#include <algorithm>

#include "cohist/cohist.hpp"
#include "src/cli/commands.hpp"
#include "src/cli/console.hpp"
#include "src/experiment/placed.hpp"
#include "src/experiment/presets.hpp"
#include "src/experiment/reference.hpp"
#include "src/io/file_error.hpp"
#include "src/report/chart.hpp"
#include "src/report/formats.hpp"
#include "src/report/joined_report.hpp"
#include "src/report/trace_formats.hpp"

namespace cohist::cli {
namespace {

/// Samples of one type, and what keeps them.
struct Input {
  explicit Input(const CountRequest& request) : axis(request.axis) {
    if (request.preset) {
      parts.push_back(preset.emplace(*request.preset).samples());
      axis = axis.over(experiment::find_preset(*request.preset).axis);
    }
    for (const std::string& path : request.files) {
      parts.push_back(files.emplace_back(path, request.raw).samples());
      if (parts.back().type == type()) continue;
      throw io::FileError(
          path, fmt::format("it holds {}, but {} holds {}; count them separately",
                            name_of(parts.back().type), request.files.front(), name_of(type())));
    }
    if (parts.empty())
      throw InvalidArgument("FILE or --preset is required (see cohist count --help)");
  }

  [[nodiscard]] SampleType type() const { return parts.front().type; }

  experiment::AxisRule axis;
  std::optional<Preset> preset;
  std::vector<io::SampleFile> files;
  std::vector<Samples> parts;
};

Axis choose_axis(const Input& input, const Options& options, Engine& engine) {
  return input.axis.axis(input.type(), [&] {
    Extent all{input.type()};
    for (const Samples& part : input.parts) {
      const Extent extent = engine.extent(part, options);
      all = {all.type, std::min(all.min, extent.min), std::max(all.max, extent.max)};
    }
    return all;
  });
}

void verify(const Histogram& histogram, const Input& input) {
  experiment::Reference reference(histogram.axis());
  for (const Samples& part : input.parts) reference.add(part);
  if (const auto difference = reference.difference(histogram)) {
    throw Error("verification failed: " + *difference);
  }
  say("verified: every bin equals a serial count");
}

void print_result(const CountRequest& request, const Histogram& histogram, const Report& report,
                  SampleType type) {
  io::Output output;
  if (request.format == "json") {
    report::write_json(output, histogram, report);
  } else if (request.format == "csv") {
    report::write_csv(output, histogram);
    if (histogram.underflow() + histogram.overflow() + histogram.nan() > 0) {
      say(fmt::format("outside the bins: underflow {}, overflow {}, NaN {}", histogram.underflow(),
                      histogram.overflow(), histogram.nan()));
    }
  } else {
    output.write(report::draw_chart(histogram, terminal_width()));
    output.write(report::describe_run(report, histogram.samples(), size_of(type)));
  }
  output.commit();
}

}  // namespace

int run_count(const CountRequest& request) {
  const std::string ending = io::ending_of(request.output.value_or(""));
  if (request.output && ending != ".csv" && ending != ".npy") {
    throw InvalidArgument("--output must end in .csv or .npy: " + *request.output);
  }
  const Input input(request);
  // Opened before the work, so that a wrong path is found at once.
  std::optional<io::Output> saved;
  if (request.output) saved.emplace(*request.output);
  std::optional<io::Output> trace;
  if (request.trace) trace.emplace(*request.trace);

  Options options = request.options;
  options.trace = trace.has_value();
  const int device = options.devices && !options.devices->empty() ? options.devices->front() : 0;
  Engine engine;
  Histogram histogram(choose_axis(input, options, engine));
  Report report;
  for (const Samples& part : input.parts) {
    const experiment::Placed placed(part, request.place, device);
    report::append(report, engine.fill(histogram, placed.samples(), options));
  }
  if (!report.note.empty()) say(report.note);
  if (request.verify) verify(histogram, input);
  if (request.clamp) histogram.clamp();

  if (saved) {
    (ending == ".csv" ? report::write_csv : report::write_npy)(*saved, histogram);
    saved->commit();
  }
  if (trace) {
    trace->write(report::chrome_trace(report.trace));
    trace->commit();
  }
  print_result(request, histogram, report, input.type());
  return 0;
}

}  // namespace cohist::cli
