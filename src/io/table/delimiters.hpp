// Finds the separators and line ends that lie outside quotes, 64 bytes at a time, after Langdale
// and Lemire's simdjson. Counting quotes shows what is inside them only as long as each encloses a
// cell, so it stops at the first that does not, and at a line end inside quotes.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "src/io/table/rows.hpp"

namespace cohist::io {

class Delimiters {
 public:
  /// For rows of about so many cells.
  Delimiters(const Dialect& dialect, std::size_t width);

  [[nodiscard]] static bool can_find(const Dialect& dialect);

  /// Of some rows, the first of which begins at `start`. It may find none.
  void find(std::string_view text, std::size_t start);

  /// In the text.
  [[nodiscard]] std::size_t place(std::size_t delimiter) const {
    return start_ + places_[delimiter];
  }

  /// The delimiter that ends each row. Of CR and LF, that is the first.
  [[nodiscard]] std::span<const std::uint32_t> row_ends() const {
    return std::span(row_ends_).first(rows_);
  }

 private:
  static void scan(Delimiters* own, std::string_view text);

  char separator_;
  char quote_;
  std::size_t start_ = 0;
  std::size_t rows_ = 0;
  std::vector<std::uint32_t> places_;
  std::vector<std::uint32_t> row_ends_;
};

}  // namespace cohist::io
