#include "src/report/formats.hpp"

#include <fmt/format.h>

#include <cmath>

#include "src/core/number_text.hpp"
#include "src/io/npy.hpp"
#include "src/report/wording.hpp"

namespace cohist::report {
namespace {

/// Writes append(text, 0) to append(text, count - 1), in pieces, since there may be 2^27.
template <class Append>
void write_all(io::Output& output, std::size_t count, std::string_view separator,
               const Append& append) {
  std::string text;
  for (std::size_t index = 0; index < count; ++index) {
    if (index > 0) text += separator;
    append(text, index);
    if (text.size() >= 65536) {
      output.write(text);
      text.clear();
    }
  }
  output.write(text);
}

std::string json_edge(Number edge) {
  // JSON has no word for infinity, but this number reads back as one.
  if (std::isinf(edge)) return edge < 0 ? "-1e999" : "1e999";
  return core::exact_text(edge);
}

}  // namespace

void write_csv(io::Output& output, const Histogram& histogram) {
  output.write("lower,upper,count\n");
  std::string edge = core::exact_text(histogram.axis().edge(0));
  write_all(output, histogram.axis().bins(), "", [&](std::string& text, std::size_t bin) {
    text.append(edge).push_back(',');
    edge = core::exact_text(histogram.axis().edge(bin + 1));
    text.append(edge).append(",").append(std::to_string(histogram.counts()[bin])).push_back('\n');
  });
}

void write_json(io::Output& output, const Histogram& histogram, const Report& report) {
  const Axis& axis = histogram.axis();
  output.write(R"({"counts": [)");
  write_all(output, axis.bins(), ", ", [&](std::string& text, std::size_t bin) {
    text += std::to_string(histogram.counts()[bin]);
  });
  output.write("],\n \"edges\": [");
  write_all(output, axis.bins() + 1, ", ",
            [&](std::string& text, std::size_t index) { text += json_edge(axis.edge(index)); });
  output.write(fmt::format(
      "],\n \"includes_upper_edge\": {}, \"underflow\": {}, \"overflow\": {}, \"nan\": {}, "
      "\"samples\": {},\n \"run\": {{\"seconds\": {}, \"worklist\": \"{}\", \"workers\": [\n",
      axis.includes_upper_edge(), histogram.underflow(), histogram.overflow(), histogram.nan(),
      histogram.samples(), report.seconds, name_of(report.worklist)));
  write_all(output, report.workers.size(), ",\n", [&](std::string& text, std::size_t index) {
    const WorkerReport& worker = report.workers[index];
    text += fmt::format(
        R"(  {{"kind": "{}", "index": {}, "samples": {}, "claims": {}, "chunks": {}, "bytes": {}, )"
        R"("busy_seconds": {:.9f}, "waiting_seconds": {:.9f}, "finish_seconds": {:.9f}}})",
        name_of(worker.kind), worker.index, worker.samples, worker.claims, worker.chunks,
        worker.bytes, worker.busy_seconds, worker.waiting_seconds, worker.finish_seconds);
  });
  output.write("]}}\n");
}

void write_npy(io::Output& output, const Histogram& histogram) {
  const std::span counts = histogram.counts();
  output.write(io::npy_header({SampleType::u64, std::endian::native}, {counts.size()}));
  output.write({reinterpret_cast<const char*>(counts.data()), counts.size_bytes()});
}

}  // namespace cohist::report
