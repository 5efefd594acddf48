#include "src/io/table/parsed_rows.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "cohist/error.hpp"
#include "src/io/text.hpp"

namespace cohist::io {
namespace {

[[noreturn]] void refuse(const Row& row, const TableColumn& column, std::string_view fault) {
  throw Error(fmt::format("line {}: {} in {} {}", row.line, quoted_text(row.fields[column.index]),
                          quoted_text(column.name), fault));
}

/// No flag tells a blank inside a cell from one between cells.
std::string_view way_to_match(const Dialect& dialect) {
  return dialect.separator == ' ' ? "put quotes around a cell that is empty or holds a blank, or "
                                    "see --comment and --skip-footer"
                                  : "see --separator, --quote, --comment and --skip-footer";
}

Number exact_value(const Cell& cell) {
  if (cell.kind != Cell::Kind::long_integer) return cell.value;
  return std::copysign(static_cast<Number>(cell.magnitude), Number{cell.value});
}

bool is_written_whole(const Cell& cell, std::string_view text, Notation notation) {
  return cell.value == std::floor(cell.value) && std::isfinite(cell.value) &&
         text.find_first_of(notation.decimal_mark == '.' ? ".eE" : ",eE") == std::string_view::npos;
}

}  // namespace

ParsedRows::ParsedRows(const TableLayout& layout, const ReadOptions& options)
    : layout_(layout),
      as_doubles_(options.data_type && options.data_type->type == SampleType::f64),
      is_quote_given_(options.quote.has_value()),
      columns_(layout.chosen.size()) {
  const auto need = [&](const TableColumn& column) {
    cells_needed_ = std::max(cells_needed_, column.index + 1);
    missing_words_.emplace_back(options.missing, column.notation);
  };
  std::ranges::for_each(layout.chosen, need);
  if (layout.weights) need(*layout.weights);
}

void ParsedRows::add(const Row& row) {
  if (row.fields.front().starts_with('#')) check_hash(row);
  if (row.is_comment) return;
  if (row.last_line != row.line && !is_quote_given_) check_quoted_lines(row);
  check_width(row);
  if (layout_.is_open_ended || !layout_.alignment.empty()) check_places(row);
  bool is_whole = true;
  for (std::size_t index = 0; index < columns_.size(); ++index) {
    const Cell cell = cell_in(row, layout_.chosen[index], missing_words_[index]);
    is_whole = is_whole && cell.kind != Cell::Kind::missing;
    if (is_whole) columns_[index].push_back(bits_of(cell, row, layout_.chosen[index]));
  }
  const Cell weight = layout_.weights ? cell_in(row, *layout_.weights, missing_words_.back())
                                      : Cell{Cell::Kind::real};
  if (weight.kind == Cell::Kind::missing) {
    ++weightless_;
  } else {
    ++(is_whole ? whole_ : missing_);
    if (layout_.weights) add_weight(weight, row, is_whole ? weights_ : missing_weights_);
  }
  if (columns_.front().size() == whole_) return;
  for (std::vector<std::uint64_t>& column : columns_) column.resize(whole_);
}

/// Whether this line would be a row with a value, if neither # nor a lone quote meant anything.
bool ParsedRows::is_valid(std::string_view line) const {
  bool fits = false;
  const auto check = [&](const Row& row) {
    std::size_t cells = row.fields.size();
    while (cells > layout_.columns && row.fields[cells - 1].empty()) --cells;
    if (cells < cells_needed_ || (cells > layout_.columns && !layout_.is_open_ended) ||
        (cells < layout_.columns && layout_.dialect.separator == ' '))
      return;
    const std::string_view text = row.fields[layout_.chosen.front().index];
    const Cell cell = parse_cell(text, layout_.chosen.front().notation);
    fits = !text.empty() &&
           (cell.kind != Cell::Kind::word || missing_words_.front().match(text, cell));
  };
  if (for_each_row(line, {layout_.dialect.separator, layout_.dialect.quote, ""}, 1, check) != 0)
    for_each_row(line, {layout_.dialect.separator, 0, ""}, 1, check);
  return fits;
}

/// "# of dogs,5" may be a row, and "#3,9.9" one that was struck out.
void ParsedRows::check_hash(const Row& row) const {
  const std::string_view line = trimmed(row.text);
  if (layout_.dialect.comment || !line.starts_with('#')) return;
  if (row.is_comment && !is_valid(line) && !is_valid(line.substr(1))) return;
  if (!row.is_comment && is_failed_value(row.fields.front()) && !is_valid(line)) return;
  throw Error(fmt::format(
      "line {}: {} begins with #, but may be a row; --comment '#' leaves such lines out, and "
      "--comment '' reads them",
      row.line, quoted_text(line)));
}

/// Two stray quotes would swallow the rows between them.
void ParsedRows::check_quoted_lines(const Row& row) const {
  bool are_rows = true;
  for_each_row(row.text, {0, 0, ""}, 1,
               [&](const Row& line) { are_rows = are_rows && is_valid(line.text); });
  if (are_rows) {
    throw Error(
        fmt::format("line {} begins a quoted cell whose lines look like rows; --quote none reads "
                    "them as rows, and --quote '\"' as one cell",
                    row.line));
  }
}

/// Where blanks both separate cells and lie inside them, the right number of cells proves nothing.
void ParsedRows::check_places(const Row& row) {
  const Alignment& alignment = layout_.alignment;
  const auto is_in_place = [&](const TableColumn& column) {
    return alignment.is_in_place(row, column.index);
  };
  if (!alignment.empty() && std::ranges::all_of(layout_.chosen, is_in_place) &&
      (!layout_.weights || is_in_place(*layout_.weights)))
    return;
  bool is_shifted = !alignment.empty() && alignment.hides_blank_cell(row);
  if (!is_shifted && layout_.is_open_ended) {
    // A lost cell pulls text among the numbers, and a split one pushes a number into the text.
    const std::size_t last = layout_.last_numeric.value_or(0);
    const bool may_split = row.fields.size() > layout_.columns &&
                           std::ranges::any_of(row.fields.first(cells_needed_), is_word);
    is_shifted =
        last + 1 < row.fields.size() && ((last >= cells_needed_ && is_word(row.fields[last]) &&
                                          !is_failed_value(row.fields[last])) ||
                                         (may_split && looks_numeric(row.fields[last + 1])));
    if (may_split)
      doubts_.insert(
          "blanks are taken to be text only in its last column; quotes keep a cell together");
  }
  if (is_shifted) {
    throw Error(fmt::format(
        "line {} has a blank cell or a blank inside one, so its cells do not match the columns; {}",
        row.line, way_to_match(layout_.dialect)));
  }
}

/// A row of another width may have its cells in other columns.
void ParsedRows::check_width(const Row& row) {
  std::size_t cells = row.fields.size();
  while (cells > layout_.columns && row.fields[cells - 1].empty()) --cells;
  const bool may_end_early = cells < layout_.columns && layout_.dialect.separator != ' ';
  if (cells >= cells_needed_ && (cells == layout_.columns || may_end_early)) return;
  if (layout_.is_open_ended && cells > layout_.columns && cells >= cells_needed_) return;
  throw Error(fmt::format("line {} has {} cell{}, but the table has {} column{}; {}", row.line,
                          cells, cells == 1 ? "" : "s", layout_.columns,
                          layout_.columns == 1 ? "" : "s", way_to_match(layout_.dialect)));
}

/// A number, or missing.
Cell ParsedRows::cell_in(const Row& row, const TableColumn& column, const MissingWords& missing) {
  const std::string_view text = row.fields[column.index];
  const Cell cell = parse_cell(text, column.notation);
  if (!missing.empty() && missing.match(text, cell)) return {Cell::Kind::missing};
  if (cell.kind == Cell::Kind::ambiguous) {
    refuse(row, column, "may have decimals or thousands; give the decimal mark with --decimal");
  }
  if (cell.is_number() && cell.is_percent != column.has_percent_signs && cell.value != 0)
    refuse(row, column,
           "differs from other rows in having a percent sign, so its scale is unclear");
  if (cell.kind != Cell::Kind::word) return cell;
  refuse(
      row, column,
      decimal_mark_shown(text) != 0
          ? "has another decimal mark than the rest; give the right one with --decimal"
          : "is not a number; see --missing, --header, --skip-rows, --skip-footer and --comment");
}

std::uint64_t ParsedRows::bits_of(const Cell& cell, const Row& row,
                                  const TableColumn& column) const {
  if (column.type == SampleType::f64) {
    if (cell.kind == Cell::Kind::long_integer && !as_doubles_ && exact_value(cell) != cell.value) {
      refuse(row, column,
             "would be rounded as a double; give --dtype i64, u64, or f64 to allow that");
    }
    return std::bit_cast<std::uint64_t>(cell.value);
  }
  const Number value = exact_value(cell);
  const Number least = column.type == SampleType::i64 ? -0x1p63L : 0;
  if (value != std::floor(value) || value < least || value >= least + 0x1p64L) {
    refuse(row, column,
           "does not fit the column's 64-bit integers; give --dtype f64 to round them all");
  }
  return value < 0 ? static_cast<std::uint64_t>(static_cast<std::int64_t>(value))
                   : static_cast<std::uint64_t>(value);
}

void ParsedRows::add_weight(const Cell& cell, const Row& row, Weights& weights) const {
  const TableColumn& column = *layout_.weights;
  weights.reals.push_back(cell.value);
  if (as_doubles_ || !is_written_whole(cell, row.fields[column.index], column.notation)) return;
  const Number value = exact_value(cell);
  if (value < -0x1p63L || value >= 0x1p63L) {
    refuse(row, column,
           "does not fit a signed 64-bit integer; give --dtype f64 to sum the weights as doubles");
  }
  weights.integers.push_back(static_cast<std::int64_t>(value));
}

std::optional<Strand> ParsedRows::strand_of(const Weights& weights) const {
  if (!layout_.weights) return std::nullopt;
  if (as_doubles_ || weights.integers.size() < weights.reals.size()) {
    return Strand{weights.reals.data(), {SampleType::f64, std::endian::native}};
  }
  return Strand{weights.integers.data(), {SampleType::i64, std::endian::native}};
}

void ParsedRows::hand_to(Sink& sink) const {
  if (columns_.size() == 1 && !layout_.weights) {
    sink.add(0, columns_.front().data(), whole_, 1);
    return sink.add_missing(missing_);
  }
  Strands records{{}, whole_, strand_of(weights_), weightless_};
  for (std::size_t index = 0; index < columns_.size(); ++index) {
    records.columns.push_back(
        {columns_[index].data(), {layout_.chosen[index].type, std::endian::native}});
  }
  sink.add_records(records);
  if (missing_ > 0) sink.add_records({{}, missing_, strand_of(missing_weights_)});
}

}  // namespace cohist::io
