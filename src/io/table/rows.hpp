// Text into rows of fields, by libcsv wherever quoting is more than trivial.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>

namespace cohist::io {

struct Dialect {
  char separator = ',';  ///< a space stands for any run of blanks, and 0 for a single column
  char newline = '\n';
};

struct Row {
  std::span<const std::string_view> fields;
  std::uint64_t line = 0;  ///< where it ends
};

/// Calls `take` for each row that is not empty. `text` begins with a row, on line `first_line`.
/// Returns the line of a last row that ends inside quotes, or 0.
std::uint64_t for_each_row(std::string_view text, Dialect dialect, std::uint64_t first_line,
                           const std::function<void(const Row&)>& take);

/// How much of `text`, which begins with a row, is whole rows.
[[nodiscard]] std::size_t whole_rows_in(std::string_view text, Dialect dialect);

}  // namespace cohist::io
