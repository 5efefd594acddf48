#include "src/report/wording.hpp"

#include <fmt/format.h>

#include <array>

namespace cohist::report {

std::string_view name_of(Worklist worklist) {
  return worklist == Worklist::shared ? "shared" : "host";
}

std::string_view name_of(Memory memory) {
  constexpr std::array<std::string_view, 3> names{"pageable", "pinned", "device"};
  return names[static_cast<std::size_t>(memory)];
}

std::string_view name_of(Processor processor) {
  return processor == Processor::cpu ? "cpu" : "gpu";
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

std::string duration_text(double seconds) {
  if (seconds < 0.9995e-3) return fmt::format("{:.3g} us", seconds * 1e6);
  if (seconds < 0.9995) return fmt::format("{:.3g} ms", seconds * 1e3);
  return fmt::format("{:.2f} s", seconds);
}

}  // namespace cohist::report
