// Text into rows of cells. A line ends with LF, CR or both.
//
// A cell is quoted if it begins with a quote whose partner ends it, as in RFC 4180. Any other quote
// is plain text, as in `5" nail` or `"Big" reef`. CSV libraries either refuse the latter or let it
// swallow the rows that follow.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace cohist::io {

struct Dialect {
  char separator = ',';  ///< a space stands for any run of blanks, and 0 for a single column
  char quote = '"';      ///< 0 for none
  std::optional<std::string> comment{};  ///< what begins one; by default "#" and a blank
};

struct Row {
  std::span<const std::string_view> fields;  ///< in which a quote may still be doubled
  std::string_view text;
  std::uint64_t line = 0;  ///< where it begins
  std::uint64_t last_line = 0;
  bool is_comment = false;  ///< which is split as if it had no quotes
};

/// Calls `take` for each row that is not empty. `text` begins with a row, on line `first_line`.
/// Returns the line of a last row that ends inside quotes, or 0.
std::uint64_t for_each_row(std::string_view text, const Dialect& dialect, std::uint64_t first_line,
                           const std::function<void(const Row&)>& take);

/// How much of `text`, which begins with a row and has more after it, is whole rows.
[[nodiscard]] std::size_t whole_rows_in(std::string_view text, const Dialect& dialect);

[[nodiscard]] std::uint64_t line_ends_in(std::string_view text);

}  // namespace cohist::io
