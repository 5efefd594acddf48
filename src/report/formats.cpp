#include "src/report/formats.hpp"

#include <fmt/format.h>

#include <cmath>
#include <utility>

#include "src/core/number_text.hpp"
#include "src/io/npy.hpp"
#include "src/io/text.hpp"
#include "src/report/lists.hpp"
#include "src/report/wording.hpp"

namespace cohist::report {
namespace {

std::string json_edge(Number edge) {
  // JSON has no word for infinity, but this number reads back as one.
  if (std::isinf(edge)) return edge < 0 ? "-1e999" : "1e999";
  return core::exact_text(edge);
}

/// A saved file may name its channels anything, and a spreadsheet must not take that for a formula.
std::string csv_text(const std::string& text) {
  std::string field = text.find_first_of("=+-@") == 0 ? "'" : "";
  for (const char letter : text) field.append(letter == '"' ? 2 : 1, letter);
  return field.find_first_of(",;\"") == std::string::npos ? field : fmt::format("\"{}\"", field);
}

void write_channel(io::Output& output, const Channel& channel) {
  const Histogram& histogram = channel.histogram;
  output.write(R"("counts": [)");
  write_counts(output, histogram.counts());
  output.write(fmt::format(
      "],\n \"underflow\": {}, \"overflow\": {}, \"nan\": {}, \"samples\": {}, \"ignored\": {}",
      histogram.underflow(), histogram.overflow(), histogram.nan(), histogram.samples(),
      channel.ignored));
}

void write_run(io::Output& output, const Report& run) {
  output.write(fmt::format(",\n \"run\": {{\"seconds\": {}, \"worklist\": \"{}\", \"workers\": [\n",
                           run.seconds, name_of(run.worklist)));
  write_list(output, run.workers.size(), ",\n", [&](std::size_t index) {
    const WorkerReport& worker = run.workers[index];
    return fmt::format(
        R"(  {{"kind": "{}", "index": {}, "samples": {}, "claims": {}, "chunks": {}, "bytes": {}, )"
        R"("busy_seconds": {:.9f}, "waiting_seconds": {:.9f}, "finish_seconds": {:.9f}}})",
        name_of(worker.kind), worker.index, worker.samples, worker.claims, worker.chunks,
        worker.bytes, worker.busy_seconds, worker.waiting_seconds, worker.finish_seconds);
  });
  output.write("]}");
}

}  // namespace

void write_csv(io::Output& output, const Result& result) {
  output.write("lower,upper");
  for (const Channel& channel : result.channels) {
    output.write(fmt::format(",{}", result.channels.size() > 1 ? csv_text(channel.name) : "count"));
  }
  output.write("\n");
  std::string edge = core::exact_text(result.axis().edge(0));
  write_list(output, result.axis().bins(), "", [&](std::size_t bin) {
    std::string row = std::exchange(edge, core::exact_text(result.axis().edge(bin + 1)));
    row.append(",").append(edge);
    for (const Channel& channel : result.channels)
      row.append(",").append(std::to_string(channel.histogram.counts()[bin]));
    return row.append("\n");
  });
}

void write_json(io::Output& output, const Result& result, const Report* run) {
  const Axis& axis = result.axis();
  output.write("{");
  if (result.channels.size() == 1) {
    write_channel(output, result.channels.front());
  } else {
    write_channel(output, result.total());
    for (std::string_view lead = ",\n \"channels\": [\n";
         const Channel& channel : result.channels) {
      output.write(fmt::format("{} {{\"name\": {}, ", std::exchange(lead, "},\n"),
                               io::json_text(channel.name)));
      write_channel(output, channel);
    }
    output.write("}]");
  }
  output.write(",\n \"edges\": [");
  write_list(output, axis.bins() + 1, ", ",
             [&](std::size_t index) { return json_edge(axis.edge(index)); });
  output.write(fmt::format("],\n \"includes_upper_edge\": {}", axis.includes_upper_edge()));
  if (run != nullptr) write_run(output, *run);
  output.write("}\n");
}

void write_npy(io::Output& output, const Result& result) {
  std::vector<std::uint64_t> shape{result.axis().bins()};
  if (result.channels.size() > 1) shape.insert(shape.begin(), result.channels.size());
  output.write(io::npy_header({SampleType::u64, std::endian::native}, shape));
  for (const Channel& channel : result.channels) {
    const std::span counts = channel.histogram.counts();
    output.write({reinterpret_cast<const char*>(counts.data()), counts.size_bytes()});
  }
}

}  // namespace cohist::report
