#include "src/cli/axis_flags.hpp"

#include <fmt/format.h>

#include "cohist/error.hpp"
#include "cohist/histogram.hpp"
#include "src/cli/values.hpp"

namespace cohist::cli {
namespace {

constexpr std::string_view left_open = "auto";

template <class T>
std::optional<T> for_axis(const std::vector<std::optional<T>>& given, std::string_view flag,
                          std::size_t axis, std::size_t axes) {
  if (given.empty()) return std::nullopt;
  if (given.size() == 1 || given.size() == axes) return given[given.size() == 1 ? 0 : axis];
  throw InvalidArgument(
      fmt::format("{} is given {} times, for {} {}; each --column or --channel makes one", flag,
                  given.size(), axes, axes == 1 ? "axis" : "axes"));
}

void check_clashes(const experiment::AxisRule& rule, std::size_t axes) {
  const auto refuse = [axes](bool clash, std::string_view one, std::string_view other) {
    if (!clash) return;
    throw InvalidArgument(
        fmt::format("{} excludes {}{}", one, other,
                    axes > 1 ? " on one axis; give auto for that axis in one of them" : ""));
  };
  refuse(rule.edges && rule.bins, "--edges", "--bins");
  refuse(rule.edges && rule.range, "--edges", "--range");
  refuse(rule.edges && rule.bits, "--edges", "--bits");
  refuse(rule.range && rule.bits, "--bits", "--range");
  refuse(rule.logarithmic && (rule.edges || rule.bits), "--log", rule.bits ? "--bits" : "--edges");
}

}  // namespace

void AxisFlags::add_bins(std::string_view list) {
  for (const std::string_view text : split_at(',', list)) {
    bins.emplace_back();
    if (text != left_open) bins.back() = parse_size("--bins", text, 1, max_bins);
  }
}

void AxisFlags::add_bits(std::string_view list) {
  for (const std::string_view text : split_at(',', list)) {
    bits.emplace_back();
    if (text != left_open) bits.back() = static_cast<unsigned>(parse_size("--bits", text, 1, 64));
  }
}

void AxisFlags::add_range(std::string_view lo, std::string_view hi) {
  ranges.emplace_back();
  if (lo == left_open && hi == left_open) return;
  ranges.back() = {parse_number("--range", lo), parse_number("--range", hi)};
}

void AxisFlags::add_edges(std::string_view list) {
  edges.emplace_back();
  if (list != left_open) edges.back() = parse_numbers("--edges", list);
}

std::vector<experiment::AxisRule> AxisFlags::rules(std::size_t axes) const {
  if (axes > max_axes) throw InvalidArgument(fmt::format("there can be {} axes at most", max_axes));
  std::vector<experiment::AxisRule> all;
  for (std::size_t axis = 0; axis < axes; ++axis) {
    all.push_back({for_axis(bins, "--bins", axis, axes), for_axis(ranges, "--range", axis, axes),
                   for_axis(edges, "--edges", axis, axes), for_axis(bits, "--bits", axis, axes),
                   logarithmic});
    check_clashes(all.back(), axes);
  }
  return all;
}

}  // namespace cohist::cli
