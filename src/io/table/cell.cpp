#include "src/io/table/cell.hpp"

#include <strings.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>
#include <string>

namespace cohist::io {
namespace {

using enum Cell::Kind;

constexpr std::string_view digits = "0123456789";
constexpr std::string_view no_break_space = "\xc2\xa0";
constexpr std::string_view minus_sign = "\xe2\x88\x92";

template <class Value>
bool read_whole(std::string_view text, Value& value) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc{} && end == text.data() + text.size();
}

/// As C++ writes numbers.
Cell parse_plain(std::string_view text) {
  Cell cell;
  if (!read_whole(text, cell.value)) return {};
  cell.kind = std::isnan(cell.value) ? missing : real;
  if (std::abs(cell.value) >= 0x1p53 &&
      read_whole(text.substr(text.front() == '-' ? 1 : 0), cell.magnitude)) {
    cell.kind = long_integer;
  }
  return cell;
}

bool is_missing(std::string_view text) {
  constexpr std::array<std::string_view, 5> names{"", "NA", "N/A", "#N/A", "<NA>"};
  return std::ranges::any_of(names, [&](std::string_view name) {
    return text.size() == name.size() &&
           (name.empty() || strncasecmp(text.data(), name.data(), name.size()) == 0);
  });
}

/// Such as 12,345,678.
bool is_grouped(std::string_view text, char mark) {
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  if (text.size() < 5 || text.size() % 4 == 0 || text.front() == '0') return false;
  for (std::size_t index = 0; index < text.size(); ++index) {
    const bool between = (text.size() - index) % 4 == 0;
    if (between ? text[index] != mark : digits.find(text[index]) == std::string_view::npos)
      return false;
  }
  return true;
}

char other_mark(char mark) {
  return mark == '.' ? ',' : '.';
}

Cell parse_with(std::string_view text, char decimal_mark) {
  const std::string_view whole = text.substr(0, text.find(decimal_mark));
  std::string plain(whole);
  if (is_grouped(whole, other_mark(decimal_mark))) std::erase(plain, other_mark(decimal_mark));
  plain += text.substr(whole.size());
  if (plain.find(other_mark(decimal_mark)) != std::string::npos) return {};
  std::ranges::replace(plain, ',', '.');
  return parse_plain(plain);
}

std::string with_plain_sign(std::string_view text) {
  if (text.starts_with(minus_sign)) return std::string("-").append(text.substr(minus_sign.size()));
  return std::string(text.starts_with('+') && !text.starts_with("+-") ? text.substr(1) : text);
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  for (std::size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view blank :
         {std::string_view(" "), std::string_view("\t"), no_break_space}) {
      if (text.starts_with(blank)) text.remove_prefix(blank.size());
      if (text.ends_with(blank)) text.remove_suffix(blank.size());
    }
  }
  return text;
}

char decimal_mark_shown(std::string_view text) {
  const std::string number = with_plain_sign(trimmed(text));
  const bool point = parse_with(number, '.').is_number();
  if (point == parse_with(number, ',').is_number()) return 0;
  return point ? '.' : ',';
}

Cell parse_cell(std::string_view text, Notation notation) {
  if (notation.decimal_mark == '.') {
    if (const Cell cell = parse_plain(text); cell.kind != word) return cell;
  }
  text = trimmed(text);
  if (is_missing(text)) return {missing};
  const std::string number = with_plain_sign(text);
  const char other = other_mark(notation.decimal_mark);
  if (notation.is_sure || number.find(other) == std::string::npos)
    return parse_with(number, notation.decimal_mark);
  const char shown = decimal_mark_shown(number);
  if (shown != 0) return parse_with(number, shown);
  return {is_grouped(number, other) ? ambiguous : word};
}

}  // namespace cohist::io
