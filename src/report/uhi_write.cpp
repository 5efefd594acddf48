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
#include "src/report/values.hpp"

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

/// Whether a reader that works the edges out from the ends gets them, but for its own rounding.
bool is_regular(const Axis& axis) {
  const Number lo = axis.edge(0);
  const Number hi = axis.edge(axis.bins());
  if (!std::isfinite(plain(hi) - plain(lo)) || !is_even(axis)) return false;
  const Number step = (hi - lo) / static_cast<Number>(axis.bins());
  const Number rounding = std::max(std::abs(lo), std::abs(hi)) * 0x1p-50L;
  for (std::size_t index = 1; index < axis.bins(); ++index) {
    if (std::abs(axis.edge(index) - lo - step * static_cast<Number>(index)) > rounding)
      return false;
  }
  return true;
}

void write_axis(io::Output& output, const Axis& axis, const std::string& label, bool has_flow) {
  const std::size_t bins = axis.bins();
  if (is_regular(axis) || !rises_as_doubles(axis)) {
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
      R"(, "underflow": {0}, "overflow": {0}, "circular": false, "metadata": {{"label": {1}}}}})",
      has_flow, io::json_text(label)));
}

void write_channel_axes(io::Output& output, const Result& result) {
  for (const std::uint64_t size : result.batch) {
    output.write(R"(  {"type": "category_int", "categories": [)");
    write_list(output, size, ", ", [](std::size_t index) { return std::to_string(index); });
    output.write("], \"flow\": false},\n");
  }
  if (!result.batch.empty() || result.channels.size() == 1) return;
  output.write(R"(  {"type": "category_str", "categories": [)");
  write_list(output, result.channels.size(), ", ",
             [&](std::size_t index) { return io::json_text(result.channels[index].name); });
  output.write("], \"flow\": false, \"metadata\": {\"name\": \"channel\"}},\n");
}

void write_exact_edges(io::Output& output, const Axis& axis, std::size_t index) {
  const std::string_view rule = rule_of(axis);
  output.write(fmt::format(
      ",\n"
      R"(  "includes_upper_edge{0}": {1}, "bins{0}": {2}, "rule{0}": "{3}", "edges{0}": ")",
      axis_suffix(index), axis.includes_upper_edge(), axis.bins(), rule));
  const std::size_t stride = rule == "listed" ? 1 : axis.bins();
  write_list(output, axis.bins() / stride + 1, " ",
             [&](std::size_t edge) { return core::exact_text(axis.edge(edge * stride)); });
  output.write("\"");
}

Values values_of(const Result& result, std::size_t channel, std::size_t plane) {
  const Values values(result.channels[channel].histogram);
  return plane == 0 ? values : values.squares();
}

std::size_t planes_of(const Result& result) {
  return result.layout().weights == Weights::reals ? 2 : 1;
}

void write_own_fields(io::Output& output, const Result& result) {
  const Layout& layout = result.layout();
  output.write(fmt::format(
      R"({{"version": "{}", "format": {}, "integers": {}, "channel": {}, "weights": "{}")",
      version(), saved_format, result.integers,
      io::json_text(result.channel_shape().empty() ? result.channels.front().name : ""),
      saved_weights[static_cast<std::size_t>(layout.weights)]));
  for (std::size_t index = 0; index < layout.axes.size(); ++index) {
    write_exact_edges(output, layout.axes[index], index);
  }
  const auto write_words = [&](std::string_view name, const auto& text_of) {
    output.write(fmt::format(",\n  \"{}\": \"", name));
    write_list(output, result.channels.size(), " ", text_of);
    output.write("\"");
  };
  for (std::size_t plane = 0; plane < planes_of(result); ++plane) {
    for (const auto& [name, tally] :
         {std::pair("underflow", &Values::underflow), std::pair("overflow", &Values::overflow),
          std::pair("nan", &Values::nan)}) {
      if (layout.axes.size() == 1 && tally != &Values::nan) continue;  // those are flow bins
      write_words(fmt::format("{}{}", name, plane_suffixes[plane]),
                  [&, of = tally](std::size_t channel) {
                    const Values values = values_of(result, channel, plane);
                    return values.exact_text((values.*of)());
                  });
    }
  }
  write_words("ignored",
              [&](std::size_t index) { return std::to_string(result.channels[index].ignored); });
  output.write("}");
}

void write_plane(io::Output& output, const Result& result, std::size_t plane) {
  const bool has_flow = result.layout().axes.size() == 1;
  std::vector<std::uint64_t> shape = result.channel_shape();
  for (const std::uint64_t bins : result.bin_shape()) shape.push_back(bins + (has_flow ? 2 : 0));
  const std::size_t length = values_of(result, 0, 0).bins() + (has_flow ? 2 : 0);
  output.write(fmt::format(",\n  \"{}\": ", plane_keys[plane]));
  write_nested(output, shape, [&](std::size_t index) {
    const Values values = values_of(result, index / length, plane);
    const Number value = values.slot(index % length + (has_flow ? 0 : 1));
    // JSON has no number for NaN or infinity.
    return std::isfinite(value) ? values.exact_text(value)
                                : io::json_text(values.exact_text(value));
  });
}

}  // namespace

void write_uhi(io::Output& output, const Result& result) {
  output.write("{\"uhi_schema\": 1,\n \"writer_info\": {\"cohist\": ");
  write_own_fields(output, result);
  output.write("},\n \"axes\": [\n");
  write_channel_axes(output, result);
  const std::vector<Axis>& axes = result.layout().axes;
  for (std::size_t index = 0; index < axes.size(); ++index) {
    output.write(index > 0 ? ",\n" : "");
    write_axis(output, axes[index], result.labels[index], axes.size() == 1);
  }
  output.write(fmt::format("],\n \"storage\": {{\"type\": \"{}\"",
                           planes_of(result) == 2 ? "weighted" : "int"));
  for (std::size_t plane = 0; plane < planes_of(result); ++plane)
    write_plane(output, result, plane);
  output.write("}}\n");
}

}  // namespace cohist::report
