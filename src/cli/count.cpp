#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "cohist/cohist.hpp"
#include "src/cli/commands.hpp"
#include "src/cli/console.hpp"
#include "src/experiment/reference.hpp"
#include "src/io/file_error.hpp"
#include "src/report/chart.hpp"
#include "src/report/formats.hpp"

namespace cohist::cli {
namespace {

constexpr std::uint64_t default_bins = 256;

using Files = std::vector<io::SampleFile>;

Files open_files(const CountRequest& request) {
  Files files;
  for (const std::string& path : request.files) {
    const SampleType type = files.emplace_back(path, request.raw).samples().type;
    if (type != files.front().samples().type) {
      throw io::FileError(
          path, fmt::format("it holds {}, but {} holds {}; count them separately", name_of(type),
                            request.files.front(), name_of(files.front().samples().type)));
    }
  }
  return files;
}

Axis choose_axis(const CountRequest& request, const Files& files, Engine& engine) {
  const SampleType type = files.front().samples().type;
  if (request.edges) return Axis::variable(*request.edges);
  if (request.bits) {
    const Number values = std::ldexp(1.0L, static_cast<int>(*request.bits));
    const auto fitting_bins = static_cast<std::uint64_t>(std::min<Number>(values, default_bins));
    return Axis::integer(request.bins.value_or(fitting_bins), 0, values);
  }
  const std::uint64_t bins = request.bins.value_or(default_bins);
  if (request.range) return Axis::regular(bins, request.range->first, request.range->second, type);
  if (!request.bins && type == SampleType::u8) return Axis::integer(256, 0, 256);
  if (!request.bins && type == SampleType::i8) return Axis::integer(256, -128, 128);
  Extent all{type};
  for (const io::SampleFile& file : files) {
    const Extent extent = engine.extent(file.samples(), request.options);
    all = {type, std::min(all.min, extent.min), std::max(all.max, extent.max)};
  }
  return Axis::regular(bins, all);
}

void add_to(Report& all, const Report& part) {
  all.seconds += part.seconds;
  if (part.worklist == Worklist::shared) all.worklist = part.worklist;
  if (all.note.empty()) all.note = part.note;
  for (const WorkerReport& worker : part.workers) {
    const auto known = std::ranges::find_if(all.workers, [&](const WorkerReport& other) {
      return other.kind == worker.kind && other.index == worker.index;
    });
    if (known == all.workers.end()) {
      all.workers.push_back(worker);
    } else {
      known->samples += worker.samples;
      known->claims += worker.claims;
    }
  }
}

void verify(const Histogram& histogram, const Files& files) {
  experiment::Reference reference(histogram.axis());
  for (const io::SampleFile& file : files) reference.add(file.samples());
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
    output.write(report::describe_run(report, size_of(type)));
  }
  output.commit();
}

}  // namespace

int run_count(const CountRequest& request) {
  const std::string ending = io::ending_of(request.output.value_or(""));
  if (request.output && ending != ".csv" && ending != ".npy") {
    throw InvalidArgument("--output must end in .csv or .npy: " + *request.output);
  }
  const Files files = open_files(request);
  // Opened before the work, so that a wrong path is found at once.
  std::optional<io::Output> saved;
  if (request.output) saved.emplace(*request.output);

  Engine engine;
  Histogram histogram(choose_axis(request, files, engine));
  Report report;
  for (const io::SampleFile& file : files) {
    add_to(report, engine.fill(histogram, file.samples(), request.options));
  }
  if (!report.note.empty()) say(report.note);
  if (request.verify) verify(histogram, files);
  if (request.clamp) histogram.clamp();

  if (saved) {
    (ending == ".csv" ? report::write_csv : report::write_npy)(*saved, histogram);
    saved->commit();
  }
  print_result(request, histogram, report, files.front().samples().type);
  return 0;
}

}  // namespace cohist::cli
