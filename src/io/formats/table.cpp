// One column of CSV, TSV or plain text. The text is cut between rows, and threads parse the pieces.
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "cohist/error.hpp"
#include "src/io/formats/formats.hpp"
#include "src/io/table/layout.hpp"
#include "src/io/text.hpp"

namespace cohist::io {
namespace {

constexpr std::size_t piece_bytes = 1 << 20;

// Enough for a thousand rows of most tables.
constexpr std::size_t usual_head_bytes = 64 << 10;

bool is_total(std::string_view label) {
  if (label.ends_with(':')) label.remove_suffix(1);
  return is_one_of(label, {"total", "totals", "grand total", "sum"});
}

class TableSource final : public Source {
 public:
  TableSource(File file, const ReadOptions& options) : file_(std::move(file)) {
    constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
    if (file_->peek(3) == byte_order_mark) file_->skip(3);
    const bool has_long_rows = std::ranges::count(file_->peek(usual_head_bytes), '\n') < 200;
    const std::size_t wanted = has_long_rows ? piece_bytes : usual_head_bytes;
    const std::string_view head = file_->peek(wanted);
    layout_ = find_layout(head, head.size() < wanted, options);
    if (options.data_type) layout_.type = options.data_type->type;
    if (size_of(layout_.type) != 8) throw InvalidArgument("a table's --dtype is f64, i64 or u64");
    rounds_integers_ = options.data_type.has_value();
    contents_ = {{layout_.type, std::endian::native}, {""}, layout_.name};
  }

  Piece next() override {
    std::string text = file_->read(next_piece_bytes());
    if (text.empty()) return {};
    const std::uint64_t first_line = line_;
    line_ += static_cast<std::uint64_t>(std::ranges::count(text, layout_.dialect.newline));
    const std::size_t bytes = text.size();
    return {[this, first_line, is_last = file_->peek(1).empty(),
             text = std::move(text)](Sink& sink) { decode(text, first_line, is_last, sink); },
            bytes};
  }

 private:
  struct Column {
    std::vector<std::uint64_t> bits;
    std::size_t missing = 0;
  };

  std::size_t next_piece_bytes() {
    for (std::size_t wanted = piece_bytes; wanted <= max_row_bytes; wanted *= 4) {
      const std::string_view text = file_->peek(wanted);
      if (text.size() < wanted) return text.size();
      if (const std::size_t whole = whole_rows_in(text, layout_.dialect)) return whole;
    }
    throw Error(fmt::format(
        "line {} begins a row of over 64 MiB; look for a quote that is not closed", line_));
  }

  void decode(std::string_view text, std::uint64_t first_line, bool is_last, Sink& sink) const {
    Column column;
    std::size_t totals = 0;
    std::uint64_t closing_total = 0;
    const std::uint64_t unclosed =
        for_each_row(text, layout_.dialect, first_line, [&](const Row& row) {
          if (row.line <= layout_.lines_above || is_comment(row, layout_.dialect)) return;
          take(row, column);
          closing_total = is_last && is_total(row.fields.front()) ? row.line : 0;
          totals += closing_total != 0 ? 1 : 0;
        });
    if (unclosed != 0)
      throw Error(fmt::format("line {} opens a quote that is never closed", unclosed));
    if (closing_total != 0 && totals == 1) {
      throw Error(
          fmt::format("line {}, the last, looks like a row of totals; remove it, or rename it if "
                      "it is a sample",
                      closing_total));
    }
    sink.add(0, column.bits.data(), column.bits.size(), 1);
    sink.add_missing(column.missing);
  }

  /// A row of another width may have its cells in other columns.
  void check_width(const Row& row) const {
    std::size_t cells = row.fields.size();
    while (cells > layout_.columns && row.fields[cells - 1].empty()) --cells;
    if (cells == layout_.columns) return;
    if (cells < layout_.columns && cells > layout_.column && layout_.dialect.separator != ' ')
      return;
    throw Error(fmt::format(
        "line {} has {} cell{}, but the table has {} column{}; mend that row, or give --separator",
        row.line, cells, cells == 1 ? "" : "s", layout_.columns, layout_.columns == 1 ? "" : "s"));
  }

  void take(const Row& row, Column& column) const {
    check_width(row);
    const std::string_view text = row.fields[layout_.column];
    const Cell cell = parse_cell(text, layout_.notation);
    const auto refuse = [&](std::string_view fault) {
      throw Error(fmt::format("line {}: {} in {} {}", row.line, quoted_text(text),
                              quoted_text(layout_.name), fault));
    };
    if (cell.kind == Cell::Kind::missing) {
      ++column.missing;
    } else if (cell.kind == Cell::Kind::ambiguous) {
      refuse("may have decimals or thousands; give the decimal mark with --decimal");
    } else if (cell.kind == Cell::Kind::word) {
      refuse(decimal_mark_shown(text) != 0
                 ? "has another decimal mark than the rest; mend it, or give --decimal"
                 : "is not a number; mend it, or make it empty or NA");
    } else if (const auto bits = bits_of(cell)) {
      column.bits.push_back(*bits);
    } else {
      refuse(layout_.type == SampleType::f64
                 ? "would be rounded as a double; give --dtype i64, u64, or f64 to allow that"
                 : "does not fit the column's 64-bit integers; give --dtype f64 to round them all");
    }
  }

  /// None if the column's type does not hold it.
  [[nodiscard]] std::optional<std::uint64_t> bits_of(const Cell& cell) const {
    const bool is_long = cell.kind == Cell::Kind::long_integer;
    if (layout_.type == SampleType::f64 && (!is_long || rounds_integers_))
      return std::bit_cast<std::uint64_t>(cell.value);
    const Number value =
        is_long ? std::copysign(static_cast<Number>(cell.magnitude), Number{cell.value})
                : cell.value;
    if (layout_.type == SampleType::f64) {
      return value == cell.value ? std::optional(std::bit_cast<std::uint64_t>(cell.value))
                                 : std::nullopt;
    }
    const Number least = layout_.type == SampleType::i64 ? -0x1p63L : 0;
    if (value != std::floor(value) || value < least || value >= least + 0x1p64L)
      return std::nullopt;
    return value < 0 ? static_cast<std::uint64_t>(static_cast<std::int64_t>(value))
                     : static_cast<std::uint64_t>(value);
  }

  File file_;
  TableLayout layout_;
  bool rounds_integers_ = false;
  std::uint64_t line_ = 1;
};

}  // namespace

std::unique_ptr<Source> open_table(File file, const ReadOptions& options) {
  return std::make_unique<TableSource>(std::move(file), options);
}

}  // namespace cohist::io
