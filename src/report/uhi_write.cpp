#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "cohist/machine.hpp"
#include "src/core/number_text.hpp"
#include "src/io/text.hpp"
#include "src/report/lists.hpp"
#include "src/report/scale.hpp"
#include "src/report/uhi.hpp"

namespace cohist::report {
namespace {

/// How the exact edges follow from the two ends, or "listed".
std::string_view rule_of(const Axis& axis) {
  const Number lo = axis.edge(0);
  const Number hi = axis.edge(axis.bins());
  if (axis.kind() == Axis::Kind::integer) return "integer";
  if (axis.kind() == Axis::Kind::variable) return "listed";
  if (axis == Axis::regular(axis.bins(), lo, hi)) return "regular";
  return axis == Axis::regular(axis.bins(), lo, hi, SampleType::i64) ? "regular_integers"
                                                                     : "listed";
}

/// The nearest that JSON and a double hold.
double plain(Number edge) {
  constexpr Number most = std::numeric_limits<double>::max();
  return static_cast<double>(std::clamp(edge, -most, most));
}

bool rises_as_doubles(const Axis& axis) {
  for (std::size_t index = 0; index < axis.bins(); ++index) {
    if (plain(axis.edge(index)) >= plain(axis.edge(index + 1))) return false;
  }
  return true;
}

void write_axis(io::Output& output, const Axis& axis, const std::string& label) {
  const std::size_t bins = axis.bins();
  const bool span_fits = std::isfinite(plain(axis.edge(bins)) - plain(axis.edge(0)));
  if ((span_fits && is_even(axis)) || !rises_as_doubles(axis)) {
    const double lower = plain(axis.edge(0));
    const double upper = std::max(plain(axis.edge(bins)), plain(std::nextafter(lower, HUGE_VAL)));
    output.write(fmt::format(R"(  {{"type": "regular", "lower": {}, "upper": {}, "bins": {})",
                             lower, upper, bins));
  } else {
    output.write(R"(  {"type": "variable", "edges": [)");
    write_list(output, bins + 1, ", ",
               [&](std::size_t index) { return fmt::format("{}", plain(axis.edge(index))); });
    output.write("]");
  }
  output.write(fmt::format(
      R"(, "underflow": true, "overflow": true, "circular": false, "metadata": {{"label": {}}}}})",
      io::json_text(label)));
}

void write_own_fields(io::Output& output, const Result& result) {
  const Axis& axis = result.axis();
  const std::vector<Channel>& channels = result.channels;
  const std::string_view rule = rule_of(axis);
  output.write(fmt::format(
      R"({{"version": "{}", "format": {}, "integers": {}, "includes_upper_edge": {}, "channel": {},)"
      "\n"
      R"(  "bins": {}, "rule": "{}", "edges": ")",
      version(), saved_format, result.integers, axis.includes_upper_edge(),
      io::json_text(channels.size() == 1 ? channels.front().name : ""), axis.bins(), rule));
  const std::size_t stride = rule == "listed" ? 1 : axis.bins();
  write_list(output, axis.bins() / stride + 1, " ",
             [&](std::size_t index) { return core::exact_text(axis.edge(index * stride)); });
  output.write("\",\n  \"nan\": \"");
  write_list(output, channels.size(), " ",
             [&](std::size_t index) { return std::to_string(channels[index].histogram.nan()); });
  output.write(R"(", "ignored": ")");
  write_list(output, channels.size(), " ",
             [&](std::size_t index) { return std::to_string(channels[index].ignored); });
  output.write("\"}");
}

}  // namespace

void write_uhi(io::Output& output, const Result& result) {
  const bool several = result.channels.size() > 1;
  output.write("{\"uhi_schema\": 1,\n \"writer_info\": {\"cohist\": ");
  write_own_fields(output, result);
  output.write("},\n \"axes\": [\n");
  if (several) {
    output.write(R"(  {"type": "category_str", "categories": [)");
    write_list(output, result.channels.size(), ", ",
               [&](std::size_t index) { return io::json_text(result.channels[index].name); });
    output.write("], \"flow\": false, \"metadata\": {\"name\": \"channel\"}},\n");
  }
  write_axis(output, result.axis(), result.label);
  output.write("],\n \"storage\": {\"type\": \"int\", \"values\": ");
  for (std::string_view lead = several ? "[" : ""; const Channel& channel : result.channels) {
    output.write(fmt::format("{}[{}, ", lead, channel.histogram.underflow()));
    write_counts(output, channel.histogram.counts());
    output.write(fmt::format(", {}]", channel.histogram.overflow()));
    lead = ",\n  ";
  }
  output.write(several ? "]}}\n" : "}}\n");
}

}  // namespace cohist::report
