// Where the columns of aligned text lie. Counting a row's cells cannot show that one is blank if
// another holds a blank, but their places can.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "src/io/table/rows.hpp"

namespace cohist::io {

[[nodiscard]] inline bool is_padded(std::string_view line) {
  return line.find("  ") != std::string_view::npos;
}

class Alignment {
 public:
  Alignment() = default;

  /// Empty unless blanks that run through all `lines` part them into so many `columns`. If the last
  /// `is_open_ended`, more may run through it.
  Alignment(std::span<const std::string_view> lines, std::size_t columns, bool is_open_ended);

  [[nodiscard]] bool empty() const { return places_.empty(); }
  [[nodiscard]] bool is_blank(std::string_view line, std::size_t column) const;

  /// Whether a column is blank in this row, and a cell of two words makes up the number.
  [[nodiscard]] bool hides_blank_cell(const Row& row) const;

  /// Whether the row's cell of that number begins in the column of that number.
  [[nodiscard]] bool is_in_place(const Row& row, std::size_t column) const;

  /// Whether that cell of the row is flush with another column, and clear of `column`.
  [[nodiscard]] bool is_elsewhere(const Row& row, std::size_t cell, std::size_t column) const;

 private:
  /// In characters.
  struct Place {
    std::size_t begin;
    std::size_t end;
  };

  void join_stray_words(std::span<const std::string_view> lines, std::size_t columns);

  std::vector<Place> places_;
};

}  // namespace cohist::io
