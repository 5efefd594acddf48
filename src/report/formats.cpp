#include "src/report/formats.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <cmath>
#include <ranges>
#include <utility>

#include "src/core/lists.hpp"
#include "src/core/number_text.hpp"
#include "src/io/npy.hpp"
#include "src/io/text.hpp"
#include "src/report/values.hpp"
#include "src/report/wording.hpp"

namespace cohist::report {
namespace {

void write_channel(io::Output& output, const Channel& channel,
                   std::span<const std::uint64_t> shape) {
  const Values values(channel.histogram);
  const auto text_of = [&](Number value) { return json_number(value, values.exact_text(value)); };
  output.write(R"("counts": )");
  core::write_nested(output, shape, [&](std::size_t bin) { return text_of(values.bin(bin)); });
  if (values.are_reals()) {
    output.write(",\n \"squares\": ");
    core::write_nested(output, shape,
                       [&](std::size_t bin) { return text_of(values.squares().bin(bin)); });
  }
  output.write(fmt::format(
      ",\n \"underflow\": {}, \"overflow\": {}, \"nan\": {}, \"{}\": {}, \"ignored\": {}",
      text_of(values.underflow()), text_of(values.overflow()), text_of(values.nan()),
      values.are_counts() ? "samples" : "weight", text_of(values.total()), channel.ignored));
}

void write_edges(io::Output& output, const std::vector<Axis>& axes) {
  const std::string_view open = axes.size() > 1 ? "[" : "";
  const std::string_view close = axes.size() > 1 ? "]" : "";
  std::vector<std::string_view> closed;
  output.write(fmt::format(",\n \"edges\": {}", open));
  for (const Axis& axis : axes) {
    output.write(closed.empty() ? "[" : ",\n  [");
    core::write_list(output, axis.bins() + 1, ", ", [&](std::size_t index) {
      return json_number(axis.edge(index), core::exact_text(axis.edge(index)));
    });
    output.write("]");
    closed.emplace_back(axis.includes_upper_edge() ? "true" : "false");
  }
  output.write(fmt::format("{1},\n \"includes_upper_edge\": {0}{2}{1}", open, close,
                           fmt::join(closed, ", ")));
}

std::string csv_header(const Result& result) {
  std::vector<std::string> names;
  for (const std::string& label : result.labels) {
    const std::string prefix = result.labels.size() > 1 ? label + " " : "";
    names.insert(names.end(), {csv_text(prefix + "lower"), csv_text(prefix + "upper")});
  }
  const Weights weights = result.layout().weights;
  const std::string only = weights == Weights::none ? "count" : "weight";
  for (const Channel& channel : result.channels) {
    const bool several = result.lists_channels();
    names.push_back(several ? csv_text(channel.name) : only);
    if (weights == Weights::reals)
      names.push_back(several ? csv_text(channel.name + " squares") : "squares");
  }
  return fmt::format("{}\n", fmt::join(names, ","));
}

/// The two edges of a bin on each axis.
std::string csv_edges(const std::vector<Axis>& axes, std::size_t bin) {
  std::string text;
  for (const Axis& axis : std::views::reverse(axes)) {
    const std::size_t index = bin % axis.bins();
    text = fmt::format("{},{}{}{}", core::exact_text(axis.edge(index)),
                       core::exact_text(axis.edge(index + 1)), text.empty() ? "" : ",", text);
    bin /= axis.bins();
  }
  return text;
}

void write_run(io::Output& output, const Report& run) {
  output.write(
      fmt::format(",\n \"run\": {{\"seconds\": {}, \"gpu_start_seconds\": {}, \"worklist\": "
                  "\"{}\", \"workers\": [\n",
                  run.seconds, run.gpu_start_seconds, name_of(run.worklist)));
  core::write_list(output, run.workers.size(), ",\n", [&](std::size_t index) {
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

std::string json_number(Number value, std::string finite_text) {
  if (std::isinf(value)) return value < 0 ? "-1e999" : "1e999";
  return std::isnan(value) ? "null" : std::move(finite_text);
}

std::string csv_text(const std::string& text) {
  // A spreadsheet would take it for a formula, unless it is a negative number.
  const std::size_t first = text.find_first_not_of(" '");
  const bool is_number =
      text.starts_with('-') && text.find_first_not_of("0123456789.", 1) == std::string::npos;
  std::string field =
      first < text.size() && text.find_first_of("=+-@") == first && !is_number ? "'" : "";
  for (const char letter : text) field.append(letter == '"' ? 2 : 1, letter);
  return field.find_first_of(",;\"") == std::string::npos ? field : fmt::format("\"{}\"", field);
}

void write_csv(io::Output& output, const Result& result) {
  output.write(csv_header(result));
  core::write_list(output, Values(result.channels.front().histogram).bins(), "",
                   [&](std::size_t bin) {
                     std::string row = csv_edges(result.layout().axes, bin);
                     for (const Channel& channel : result.channels) {
                       const Values values(channel.histogram);
                       row.append(",").append(values.exact_text(values.bin(bin)));
                       if (values.are_reals())
                         row.append(",").append(values.exact_text(values.squares().bin(bin)));
                     }
                     return row.append("\n");
                   });
}

void write_json(io::Output& output, const Result& result, const Report* run) {
  const std::vector<std::uint64_t> shape = result.bin_shape();
  output.write("{");
  if (!result.lists_channels()) {
    write_channel(output, result.channels.front(), shape);
  } else {
    write_channel(output, result.total(), shape);
    for (std::string_view lead = ",\n \"channels\": [\n";
         const Channel& channel : result.channels) {
      output.write(fmt::format("{} {{\"name\": {}, ", std::exchange(lead, "},\n"),
                               io::json_text(channel.name)));
      write_channel(output, channel, shape);
    }
    output.write("}]");
  }
  if (run != nullptr && result.layout().weights != Weights::none) {
    output.write(fmt::format(", \"samples\": {}", samples_in(result, *run)));
  }
  write_edges(output, result.layout().axes);
  if (run != nullptr) write_run(output, *run);
  output.write("}\n");
}

void write_npy(io::Output& output, const Result& result) {
  using enum SampleType;
  std::vector<std::uint64_t> shape = result.channel_shape();
  for (const std::uint64_t bins : result.bin_shape()) shape.push_back(bins);
  const SampleType type =
      std::array{u64, i64, u64, f64}[static_cast<std::size_t>(result.layout().weights)];
  output.write(io::npy_header({type, std::endian::native}, shape));
  for (const Channel& channel : result.channels) {
    const char* const slots = static_cast<const char*>(core::Slots(channel.histogram).data);
    output.write({slots + size_of(type), Values(channel.histogram).bins() * size_of(type)});
  }
}

}  // namespace cohist::report
