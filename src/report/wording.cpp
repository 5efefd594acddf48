#include "src/report/wording.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "cohist/error.hpp"

namespace cohist::report {

std::span<const std::string_view> all_names(Worklist /*any*/) {
  static constexpr std::array<std::string_view, 2> names{"shared", "host"};
  return names;
}

std::span<const std::string_view> all_names(Memory /*any*/) {
  static constexpr std::array<std::string_view, 3> names{"pageable", "pinned", "device"};
  return names;
}

std::span<const std::string_view> all_names(Processor /*any*/) {
  static constexpr std::array<std::string_view, 2> names{"cpu", "gpu"};
  return names;
}

std::span<const std::string_view> all_names(Kernel /*any*/) {
  static constexpr std::array<std::string_view, 4> names{"tuned", "global", "block", "warp"};
  return names;
}

std::span<const std::string_view> all_names(Partition /*any*/) {
  static constexpr std::array<std::string_view, 2> names{"input", "output"};
  return names;
}

std::span<const std::string_view> all_names(Activity /*any*/) {
  static constexpr std::array<std::string_view, 6> names{"prepare", "claim", "wait",
                                                         "count",   "copy",  "merge"};
  return names;
}

std::size_t index_of_name(std::string_view what, std::string_view name,
                          std::span<const std::string_view> names) {
  const auto found = std::ranges::find(names, name);
  if (found != names.end()) return static_cast<std::size_t>(found - names.begin());
  throw InvalidArgument(
      fmt::format("{} must be one of {}, not '{}'", what, fmt::join(names, ", "), name));
}

std::string grouped(std::uint64_t number) {
  std::string digits = std::to_string(number);
  for (std::size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, 1, ',');
  return digits;
}

std::string counted(std::uint64_t number, std::string_view noun) {
  return fmt::format("{} {}{}", grouped(number), noun, number == 1 ? "" : "s");
}

std::string size_text(std::uint64_t bytes) {
  constexpr std::array units{"B", "KiB", "MiB", "GiB", "TiB"};
  auto size = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; size >= 1024 && unit + 1 < units.size(); ++unit) size /= 1024;
  return fmt::format("{:.4g} {}", size, units[unit]);
}

std::string rate_text(double rate) {
  return rate >= 100 ? fmt::format("{:.0f}", rate) : fmt::format("{:.3g}", rate);
}

std::string duration_text(double seconds) {
  if (seconds < 0.9995e-3) return fmt::format("{:.3g} us", seconds * 1e6);
  if (seconds < 0.9995) return fmt::format("{:.3g} ms", seconds * 1e3);
  return fmt::format("{:.2f} s", seconds);
}

}  // namespace cohist::report
