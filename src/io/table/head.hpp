// The first rows of a table, as they look with one separator, and what they show of its shape.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "src/io/read_options.hpp"
#include "src/io/table/alignment.hpp"
#include "src/io/table/cell.hpp"
#include "src/io/table/rows.hpp"

namespace cohist::io {

struct HeadRow {
  std::vector<std::string> fields;
  std::uint64_t line = 0;
  std::uint64_t last_line = 0;
  std::string_view text;
  bool is_comment = false;

  [[nodiscard]] std::string_view at(std::size_t column) const {
    return column < fields.size() ? trimmed(fields[column]) : "";
  }
  [[nodiscard]] Cell cell(std::size_t column) const { return parse_cell(at(column), {}); }

  /// Its cells, without the empty ones at its end.
  [[nodiscard]] std::size_t filled() const;
};

/// The guesses are made in three steps, and a flag takes the place of each but the first:
/// 1. The later rows that hold a number tell the width, and which columns are numeric.
/// 2. The header is the row with the wanted name, or else the last row of words above the numbers.
/// 3. Rows of words right under it are units.
/// A row that has the shape of the data is none of these, nor a title.
class TableHead {
 public:
  /// `text` is the start of the table, or with `is_all` the whole.
  TableHead(std::string_view text, bool is_all, Dialect tried, const ReadOptions& options);

  /// The columns that a name or a number from 1 stands for. "name:2" and "position:2" say which.
  [[nodiscard]] std::vector<std::size_t> find_column(std::string_view wanted) const;

  [[nodiscard]] bool is_numeric(std::size_t column) const;
  [[nodiscard]] bool is_full(const HeadRow& row) const;
  [[nodiscard]] std::span<const HeadRow> above() const { return std::span(rows_).first(body_); }
  [[nodiscard]] std::span<const HeadRow> body() const { return std::span(rows_).subspan(body_); }

  Dialect dialect;
  std::size_t width = 0;
  bool is_regular = false;     ///< nearly all rows have that width
  bool is_open_ended = false;  ///< blanks separate the columns, but the last is text with blanks
  std::vector<std::size_t> numeric;
  std::optional<HeadRow> header;
  bool has_row_names = false;  ///< the header is one name short
  std::size_t rows_of_units = 0;
  Alignment alignment;
  std::set<std::string> notes;
  std::string doubt;  ///< why these rows cannot be read without a flag

 private:
  void read_rows(std::string_view text, const ReadOptions& options);
  void find_shape(std::span<const HeadRow> rows);
  void find_header(const ReadOptions& options);
  void guess_header();
  void find_header_by_name(std::string_view name);
  void set_header(std::size_t index);
  void skip_units(std::span<const std::string> keys);
  void take_back_data();
  void doubt_first_row();
  void doubt_titles(const HeadRow& names);
  void doubt_place(const HeadRow& names, std::string_view name);
  void find_alignment();

  [[nodiscard]] HeadRow uncommented(const HeadRow& row) const;
  [[nodiscard]] std::size_t count_in_numeric(const HeadRow& row, bool (*holds)(const Cell&)) const;
  [[nodiscard]] bool has_numbers(const HeadRow& row) const;
  [[nodiscard]] bool has_words(const HeadRow& row) const;
  [[nodiscard]] bool has_names(const HeadRow& row) const;
  [[nodiscard]] bool has_numeric_names(const HeadRow& row) const;
  [[nodiscard]] bool is_like_data(const HeadRow& row) const;
  [[nodiscard]] bool begins_data(std::size_t index, std::optional<std::size_t> names) const;

  std::vector<HeadRow> rows_;
  std::size_t body_ = 0;          // the first of the rows that is data
  bool is_header_named_ = false;  // by --column, and so no guess
};

}  // namespace cohist::io
