#include "src/io/table/cell.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <string>

#include "src/core/read_whole.hpp"

namespace cohist::io {
namespace {

using enum Cell::Kind;

constexpr std::string_view decimal_digits = "0123456789";
constexpr std::string_view no_break_space = "\xc2\xa0";
constexpr std::string_view narrow_space = "\xe2\x80\xaf";
constexpr std::string_view minus_sign = "\xe2\x88\x92";

/// As C++ writes numbers.
Cell parse_plain(std::string_view text) {
  Cell cell;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), cell.value);
  if (end != text.data() + text.size() || text.empty()) return {};
  // Beyond a double's range, it rounds to zero or infinity.
  if (error != std::errc{}) cell.value = std::strtod(std::string(text).c_str(), nullptr);
  cell.kind = std::isnan(cell.value) ? missing : real;
  if (std::abs(cell.value) >= 0x1p53 &&
      core::read_whole(text.substr(text.front() == '-' ? 1 : 0), cell.magnitude)) {
    cell.kind = long_integer;
  }
  return cell;
}

/// The quick way, for a short number with nothing but its decimal mark.
Cell parse_usual(std::string_view text, char decimal_mark) {
  if (decimal_mark == '.') return parse_plain(text);
  std::array<char, 32> plain{};
  if (text.size() > plain.size() || text.find('.') != std::string_view::npos) return {};
  std::ranges::replace_copy(text, plain.begin(), ',', '.');
  return parse_plain({plain.data(), text.size()});
}

/// Such as 12,345,678.
bool is_grouped(std::string_view text, char mark) {
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  if (text.size() < 5 || text.size() % 4 == 0 || text.front() == '0') return false;
  for (std::size_t index = 0; index < text.size(); ++index) {
    const bool between = (text.size() - index) % 4 == 0;
    if (between ? text[index] != mark : decimal_digits.find(text[index]) == std::string_view::npos)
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

/// Without a plus, a typographic minus, or the spaces or apostrophes that group thousands.
std::string plainer(std::string_view text) {
  std::string plain(text.starts_with('+') && !text.starts_with("+-") ? text.substr(1) : text);
  if (plain.starts_with(minus_sign)) plain.replace(0, minus_sign.size(), 1, '-');
  for (const std::string_view gap : {no_break_space, narrow_space, std::string_view("'")}) {
    for (std::size_t at = 0; (at = plain.find(gap, at)) != std::string::npos;)
      plain.replace(at, gap.size(), 1, ' ');
  }
  const std::size_t whole = plain.find_first_of(".,");
  if (is_grouped(std::string_view(plain).substr(0, whole), ' ') &&
      plain.find(' ', whole) == std::string::npos)
    std::erase(plain, ' ');
  return plain;
}

}  // namespace

bool is_one_of(std::string_view text, std::initializer_list<std::string_view> names) {
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  return std::ranges::any_of(names, [&](std::string_view name) {
    return std::ranges::equal(text, name, {}, lower, lower);
  });
}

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
  if (text.ends_with('%')) text.remove_suffix(1);
  const std::string number = plainer(trimmed(text));
  const bool point = parse_with(number, '.').is_number();
  if (point == parse_with(number, ',').is_number()) return 0;
  return point ? '.' : ',';
}

bool is_failed_value(std::string_view word) {
  if (is_one_of(word, {"nd", "n.d.", "n.d", "n/d", "n.a.", "bdl", "<dl", "<lod", "<loq", "missing",
                       "-", "--", "?", "."}))
    return true;
  if (word.starts_with('#') && (word.ends_with('!') || word.ends_with('?'))) return true;
  // A number with signs around it, and no letter.
  const std::size_t first = word.find_first_of(decimal_digits);
  return first != std::string_view::npos &&
         std::ranges::none_of(word, [](unsigned char byte) { return std::isalpha(byte) != 0; }) &&
         looks_numeric(word.substr(first, word.find_last_of(decimal_digits) + 1 - first));
}

bool is_date(std::string_view word) {
  const std::size_t mark = word.find_first_not_of(decimal_digits);
  if (mark == 0 || mark > 4 || mark + 1 >= word.size()) return false;
  const std::size_t next = word.find_first_not_of(decimal_digits, mark + 1);
  if (word[mark] == ':' || (word[mark] == '-' && mark == 4)) return next != mark + 1;
  return std::string_view("-/.").find(word[mark]) != std::string_view::npos &&
         word.find(word[mark], mark + 2) <= mark + 4;
}

MissingWords::MissingWords(std::span<const std::string> words, Notation notation) : words_(words) {
  for (const std::string& text : words) {
    Cell cell = parse_cell(text, notation);
    if (cell.kind == word || cell.kind == ambiguous) cell = parse_cell(text, {});
    if (cell.kind == real || cell.kind == long_integer) numbers_.push_back(cell);
  }
}

bool MissingWords::match(std::string_view text, const Cell& cell) const {
  const auto is_equal = [&](const Cell& number) {
    return number.value == cell.value &&
           (number.kind != cell.kind || number.magnitude == cell.magnitude);
  };
  return std::ranges::find(words_, text) != words_.end() ||
         ((cell.kind == real || cell.kind == long_integer) &&
          std::ranges::any_of(numbers_, is_equal));
}

Cell parse_cell(std::string_view text, Notation notation) {
  if (const Cell cell = parse_usual(text, notation.decimal_mark); cell.kind != word) return cell;
  text = trimmed(text);
  if (is_one_of(text, {"", "na", "n/a", "#n/a", "<na>", "null", "none", "\\N"})) return {missing};
  if (text.ends_with('%') && text.find('%') + 1 == text.size()) {
    Cell cell = parse_cell(text.substr(0, text.size() - 1), notation);
    cell.is_percent = cell.is_number();
    return cell.is_percent ? cell : Cell();
  }
  const std::string number = plainer(text);
  const char other = other_mark(notation.decimal_mark);
  if (notation.is_sure || number.find(other) == std::string::npos)
    return parse_with(number, notation.decimal_mark);
  const char shown = decimal_mark_shown(number);
  if (shown != 0) return parse_with(number, shown);
  return {is_grouped(number, other) ? ambiguous : word};
}

}  // namespace cohist::io
