#include "src/core/number_text.hpp"

#include <array>
#include <charconv>
#include <cmath>

#include "src/core/read_whole.hpp"
#include "src/core/sample_values.hpp"

namespace cohist::core {

void append_exact_text(std::string& text, Number edge) {
  std::array<char, 32> digits{};
  const auto append = [&](auto... how) {
    const char* const end = std::to_chars(digits.begin(), digits.end(), how...).ptr;
    text.append(digits.data(), static_cast<std::size_t>(end - digits.data()));
  };
  const auto nearest = static_cast<double>(edge);
  if (std::abs(nearest) < 0x1p53) {
    const auto whole = static_cast<std::int64_t>(nearest);
    static_cast<double>(whole) == nearest ? append(whole) : append(nearest);
  } else {
    is_whole(edge) ? append(edge, std::chars_format::fixed, 0)
                   : append(nearest, std::chars_format::scientific);
  }
}

std::string exact_text(Number edge) {
  std::string text;
  append_exact_text(text, edge);
  return text;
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
