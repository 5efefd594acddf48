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
#include <vector>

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

using TakeRow = std::function<void(const Row&)>;

/// Calls `take` for each row that is not empty. `text` begins with a row, on line `first_line`.
/// Returns the line of a last row that ends inside quotes, or 0.
std::uint64_t for_each_row(std::string_view text, const Dialect& dialect, std::uint64_t first_line,
                           const TakeRow& take);

/// Of a row that has `width` cells, only those in these columns need be split off.
struct WantedCells {
  std::size_t width = 0;  ///< 0 if all cells of all rows are wanted
  std::vector<std::size_t> columns{};
};

struct Scanned {
  std::size_t bytes = 0;
  std::uint64_t line = 0;    ///< on which the rest begins
  bool is_unclosed = false;  ///< its first row ends inside quotes
};

/// The same, several times as fast, for the rows that begin before `stop`.
Scanned scan_rows(std::string_view text, std::size_t stop, const Dialect& dialect,
                  std::uint64_t first_line, const WantedCells& wanted, const TakeRow& take);

/// Of text that has more after it.
[[nodiscard]] std::string_view whole_lines_in(std::string_view text);

[[nodiscard]] std::string without_doubled(std::string_view field, char quote);

[[nodiscard]] std::uint64_t line_ends_in(std::string_view text);

}  // namespace cohist::io
