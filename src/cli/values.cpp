#include "src/cli/values.hpp"

#include <fmt/format.h>

#include <cctype>
#include <cmath>
#include <limits>
#include <optional>

#include "cohist/error.hpp"
#include "src/core/number_text.hpp"
#include "src/core/read_whole.hpp"
#include "src/core/sample_values.hpp"
#include "src/io/text.hpp"

namespace cohist::cli {
namespace {

[[noreturn]] void refuse(std::string_view flag, std::string_view wanted, std::string_view text) {
  throw InvalidArgument(fmt::format("{} must be {}, not '{}'", flag, wanted, text));
}

std::optional<Number> read_number(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  return core::from_text(text);
}

}  // namespace

std::vector<std::string_view> split_at(char separator, std::string_view text) {
  std::vector<std::string_view> parts;
  for (std::size_t end = 0; end != std::string_view::npos; text.remove_prefix(end + 1)) {
    end = text.find(separator);
    parts.push_back(text.substr(0, end));
  }
  return parts;
}

Number parse_number(std::string_view flag, std::string_view text) {
  const std::optional<Number> number = read_number(text);
  if (!number) refuse(flag, "a number", text);
  return *number;
}

std::vector<Number> parse_numbers(std::string_view flag, std::string_view text) {
  std::vector<Number> numbers;
  for (const std::string_view part : split_at(',', text)) {
    const std::optional<Number> number = read_number(part);
    if (!number) refuse(flag, "numbers with commas between them", part);
    numbers.push_back(*number);
  }
  return numbers;
}

std::uint64_t parse_size(std::string_view flag, std::string_view text, std::uint64_t least,
                         std::uint64_t most) {
  std::string_view digits = text;
  if (digits.ends_with("iB")) digits.remove_suffix(2);
  const std::size_t unit = digits.empty()
                               ? std::string_view::npos
                               : std::string_view("KMGT").find(static_cast<char>(
                                     std::toupper(static_cast<unsigned char>(digits.back()))));
  const bool has_unit = unit != std::string_view::npos;
  const std::optional<Number> number =
      read_number(has_unit ? digits.substr(0, digits.size() - 1) : text);
  const Number size =
      std::ldexp(number.value_or(-1), has_unit ? 10 * static_cast<int>(unit + 1) : 0);
  if (!core::is_whole(size) || size < static_cast<Number>(least) ||
      size > static_cast<Number>(most)) {
    refuse(flag, fmt::format("a whole number from {} to {}", least, most), text);
  }
  return static_cast<std::uint64_t>(size);
}

void parse_ignore(std::string_view text, io::ReadOptions& reading) {
  if (io::same_in_any_case(text, "none")) {
    reading.marked = io::Marked::counted;
  } else if (io::same_in_any_case(text, "nodata")) {
    reading.marked = io::Marked::left_out_with_transparent;
  } else {
    reading.ignore = read_number(text);
    if (!reading.ignore) refuse("--ignore", "a number, 'nodata' or 'none'", text);
  }
}

Split parse_alpha(std::string_view text) {
  if (text == "auto") return Split::automatic();
  if (text == "dynamic") return Split::dynamic();
  const std::optional<Number> alpha = read_number(text);
  if (!alpha) refuse("--alpha", "a number, 'dynamic' or 'auto'", text);
  return *alpha >= 0 && *alpha <= 1 ? Split::fixed(static_cast<double>(*alpha)) : Split::dynamic();
}

char parse_separator(std::string_view text) {
  if (text == "tab" || text == "\\t") return '\t';
  if (text == "space") return ' ';
  if (text.size() != 1 || text.find_first_of("\"\r\n") == 0)
    refuse("--separator", "one character, 'tab' or 'space'", text);
  return text.front();
}

std::vector<int> parse_devices(std::string_view text) {
  std::vector<int> devices;
  if (text == "none") return devices;
  for (const std::string_view part : split_at(',', text)) {
    int device = 0;
    if (!core::read_whole(part, device) || device < 0)
      refuse("--device", "GPU numbers with commas between them, or 'none'", text);
    devices.push_back(device);
  }
  return devices;
}

}  // namespace cohist::cli
