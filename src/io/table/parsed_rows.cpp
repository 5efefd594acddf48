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
      options_(options),
      as_doubles_(options.data_type && options.data_type->type == SampleType::f64),
      columns_(layout.chosen.size()) {
  for (const TableColumn& column : layout.chosen)
    cells_needed_ = std::max(cells_needed_, column.index + 1);
  if (layout.weights) cells_needed_ = std::max(cells_needed_, layout.weights->index + 1);
}

void ParsedRows::add(const Row& row) {
  note_doubts(row);
  if (row.is_comment) return;
  check_width(row);
  bool is_whole = true;
  for (std::size_t index = 0; index < columns_.size(); ++index) {
    const Cell cell = cell_in(row, layout_.chosen[index]);
    is_whole = is_whole && cell.kind != Cell::Kind::missing;
    if (is_whole) columns_[index].push_back(bits_of(cell, row, layout_.chosen[index]));
  }
  const Cell weight = layout_.weights ? cell_in(row, *layout_.weights) : Cell{Cell::Kind::real};
  if (weight.kind == Cell::Kind::missing) {
    ++weightless_;
  } else {
    ++(is_whole ? whole_ : missing_);
    if (layout_.weights) add_weight(weight, row, is_whole ? weights_ : missing_weights_);
  }
  if (columns_.front().size() == whole_) return;
  for (std::vector<std::uint64_t>& column : columns_) column.resize(whole_);
}

void ParsedRows::note_doubts(const Row& row) {
  if (row.text.starts_with('#') && !layout_.dialect.comment) {
    if (!row.is_comment) {
      doubts_.insert("rows that begin with # are counted; --comment '#' leaves them out");
    } else if (layout_.dialect.separator != ' ' && row.fields.size() >= layout_.columns &&
               std::ranges::any_of(row.fields, looks_numeric)) {
      doubts_.insert(
          "comments that look like rows are left out; --comment '' counts them, and --comment '#' "
          "confirms this");
    }
  }
  if (row.last_line == row.line) return;
  const auto separators =
      static_cast<std::uint64_t>(std::ranges::count(row.text, layout_.dialect.separator));
  if (separators >= (row.last_line - row.line + 1) * (layout_.columns - 1))
    doubts_.insert(
        "a quoted cell spans lines that look like rows; if quotes are plain text, give --quote "
        "none");
}

/// A row of another width may have its cells in other columns.
void ParsedRows::check_width(const Row& row) {
  std::size_t cells = row.fields.size();
  while (cells > layout_.columns && row.fields[cells - 1].empty()) --cells;
  const bool may_end_early = cells < layout_.columns && layout_.dialect.separator != ' ';
  if (cells >= cells_needed_ && (cells == layout_.columns || may_end_early)) return;
  if (layout_.is_open_ended && cells > layout_.columns && cells >= cells_needed_) {
    const auto is_word = [](std::string_view field) {
      return parse_cell(field, {}).kind == Cell::Kind::word;
    };
    if (std::ranges::any_of(row.fields.first(cells_needed_), is_word))
      doubts_.insert(
          "blanks are taken to be text only in its last column; --separator settles this");
    return;
  }
  throw Error(fmt::format(
      "line {} has {} cell{}, but the table has {} column{}; see --separator, --quote, --comment "
      "and --skip-footer",
      row.line, cells, cells == 1 ? "" : "s", layout_.columns, layout_.columns == 1 ? "" : "s"));
}

/// A number, or missing.
Cell ParsedRows::cell_in(const Row& row, const TableColumn& column) const {
  const std::string_view text = row.fields[column.index];
  if (std::ranges::find(options_.missing, text) != options_.missing.end())
    return {Cell::Kind::missing};
  const Cell cell = parse_cell(text, column.notation);
  if (cell.kind == Cell::Kind::ambiguous) {
    refuse(row, column, "may have decimals or thousands; give the decimal mark with --decimal");
  }
  if (cell.is_number() && cell.is_percent != column.has_percent_signs && cell.value != 0)
    refuse(row, column,
           "differs from other rows in having a percent sign, so its scale is unclear");
  if (cell.kind != Cell::Kind::word) return cell;
  refuse(row, column,
         decimal_mark_shown(text) != 0
             ? "has another decimal mark than the rest; give the right one with --decimal"
             : "is not a number; see --missing, --skip-rows, --skip-footer and --comment");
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
