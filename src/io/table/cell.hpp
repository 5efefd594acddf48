// The number in a table's cell.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cohist::io {

/// How a column writes numbers.
struct Notation {
  char decimal_mark = '.';

  /// Whether the column or the user has shown it. Only then can the other mark group thousands, and
  /// until then either is taken for a decimal mark where it can be nothing else.
  bool is_sure = false;
};

struct Cell {
  enum class Kind : std::uint8_t {
    real,
    long_integer,  ///< one that a double may not hold
    missing,
    ambiguous,  ///< such as 1,234
    word,
  };

  Kind kind = Kind::word;
  double value = 0;
  std::uint64_t magnitude = 0;  ///< of a long integer, which has the sign of `value`
  bool is_percent = false;      ///< 1.5% has the value 1.5

  [[nodiscard]] bool is_number() const { return kind != Kind::missing && kind != Kind::word; }
  [[nodiscard]] long double exact_value() const {
    if (kind != Kind::long_integer) return value;
    return value < 0 ? -static_cast<long double>(magnitude) : static_cast<long double>(magnitude);
  }
};

[[nodiscard]] Cell parse_cell(std::string_view text, Notation notation);

/// Whether it is a number under either decimal mark.
[[nodiscard]] inline bool looks_numeric(std::string_view text) {
  return parse_cell(text, {}).is_number();
}

/// Whether it is neither a number nor missing.
[[nodiscard]] inline bool is_word(std::string_view text) {
  return parse_cell(text, {}).kind == Cell::Kind::word;
}

/// Whether a word stands where a measurement failed, as <0.5, ND and #DIV/0! do.
[[nodiscard]] bool is_failed_value(std::string_view word);

/// Whether a word is a date or a time of day, such as 2026-03-01, 1/3/26 or 12:30.
[[nodiscard]] bool is_date(std::string_view word);

/// The user's words for no value. One that is a number matches it however it is written.
class MissingWords {
 public:
  MissingWords(std::span<const std::string> words, Notation notation);

  [[nodiscard]] bool empty() const { return words_.empty(); }
  [[nodiscard]] bool match(std::string_view text, const Cell& cell) const;

 private:
  std::span<const std::string> words_;
  std::vector<Cell> numbers_;
};

/// The mark that this cell can only be using for decimals, or 0.
[[nodiscard]] char decimal_mark_shown(std::string_view text);

/// Whether it is one of the `names`, which are ASCII, in any letter case.
[[nodiscard]] bool is_one_of(std::string_view text, std::initializer_list<std::string_view> names);

/// Without blanks at its ends.
[[nodiscard]] std::string_view trimmed(std::string_view text);

}  // namespace cohist::io
