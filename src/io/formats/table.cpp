// Some columns of CSV, TSV or plain text. The text is cut between rows, and threads parse the
// pieces.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "cohist/error.hpp"
#include "src/io/formats/formats.hpp"
#include "src/io/table/layout.hpp"
#include "src/io/table/parsed_rows.hpp"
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
    if (options.data_type && size_of(options.data_type->type) != 8) {
      throw InvalidArgument("a table's --dtype is f64, i64 or u64");
    }
    if (options.data_type) given_type_ = options.data_type->type;
    contents_.fields.clear();
    for (TableColumn& column : layout_.chosen) {
      column.type = given_type_.value_or(column.type);
      contents_.fields.push_back({column.name, column.type});
    }
    contents_.data_type = {layout_.chosen.front().type, std::endian::native};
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
    ParsedRows rows(layout_, given_type_ == SampleType::f64);
    std::size_t totals = 0;
    std::uint64_t closing_total = 0;
    const std::uint64_t unclosed =
        for_each_row(text, layout_.dialect, first_line, [&](const Row& row) {
          if (row.line <= layout_.lines_above || is_comment(row, layout_.dialect)) return;
          rows.add(row);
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
    rows.hand_to(sink);
  }

  File file_;
  TableLayout layout_;
  std::optional<SampleType> given_type_;
  std::uint64_t line_ = 1;
};

}  // namespace

std::unique_ptr<Source> open_table(File file, const ReadOptions& options) {
  return std::make_unique<TableSource>(std::move(file), options);
}

}  // namespace cohist::io
