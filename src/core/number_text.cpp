#include "src/core/number_text.hpp"

#include <array>
#include <charconv>
#include <cmath>

#include "src/core/read_whole.hpp"
#include "src/core/sample_values.hpp"

namespace cohist::core {

std::string exact_text(Number edge) {
  std::array<char, 32> text{};
  char* const first = text.data();
  char* const last = first + text.size();
  const auto nearest = static_cast<double>(edge);
  if (std::abs(nearest) < 0x1p53) {
    const auto whole = static_cast<std::int64_t>(nearest);
    return {first, (static_cast<double>(whole) == nearest ? std::to_chars(first, last, whole)
                                                          : std::to_chars(first, last, nearest))
                       .ptr};
  }
  return {first,
          (is_whole(edge) ? std::to_chars(first, last, edge, std::chars_format::fixed, 0)
                          : std::to_chars(first, last, nearest, std::chars_format::scientific))
              .ptr};
}

std::string double_text(double finite) {
  std::array<char, 32> digits{};
  const std::string text(digits.data(), std::to_chars(digits.begin(), digits.end(), finite).ptr);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

std::optional<Number> from_text(std::string_view text) {
  if (std::int64_t integer = 0; read_whole(text, integer)) return static_cast<Number>(integer);
  if (std::uint64_t integer = 0; read_whole(text, integer)) return static_cast<Number>(integer);
  if (double real = 0; read_whole(text, real) && !std::isnan(real)) return real;
  return std::nullopt;
}

}  // namespace cohist::core
