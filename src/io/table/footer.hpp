// What lies at the ends of a table and is not data: notes, and rows of totals or means.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "src/io/table/layout.hpp"

namespace cohist::io {

struct Footer {
  std::uint64_t line = ~std::uint64_t{0};  ///< the first that is left out
  std::string note{};
};

/// `text` is the table's last rows, from `first_line` on. Without a number of rows to `skip`, it
/// is guessed, and a closing row whose label may be a name throws.
[[nodiscard]] Footer find_footer(std::string_view text, std::uint64_t first_line,
                                 const TableLayout& layout, std::optional<std::uint64_t> skip);

/// Throws if the first row under the header may be a total. `text` is the start of the table.
void check_first_row(std::string_view text, const TableLayout& layout);

}  // namespace cohist::io
