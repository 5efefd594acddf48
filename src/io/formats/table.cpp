// Some columns of CSV, TSV or plain text. The text is cut between rows, and threads parse the
// pieces.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "cohist/error.hpp"
#include "src/io/formats/formats.hpp"
#include "src/io/table/footer.hpp"
#include "src/io/table/layout.hpp"
#include "src/io/table/parsed_rows.hpp"
#include "src/io/table/text_file.hpp"

namespace cohist::io {
namespace {

constexpr std::size_t piece_bytes = 1 << 20;

// Enough for a thousand rows of most tables, and for any footer.
constexpr std::size_t usual_end_bytes = 64 << 10;

class TableSource final : public Source {
 public:
  TableSource(File file, const ReadOptions& options)
      : file_(std::move(file), options.encoding), options_(options) {
    const std::uint64_t lines_above = options.header.value_or(0) + options.skip_rows.value_or(0);
    std::size_t wanted = usual_end_bytes;
    while (file_.peek(wanted).size() == wanted && needs_more(file_.peek(wanted), lines_above))
      wanted *= 4;
    const std::string_view head = file_.peek(wanted);
    if (head.size() == wanted && line_ends_in(head) <= lines_above && lines_above > 0)
      throw Error("--header and --skip-rows can reach only into its first 64 MiB");
    layout_ = find_layout(head, head.size() < wanted, options);
    if (!options.skip_rows) check_first_row(head, layout_);
    for (const std::string& text : layout_.notes) note(text);
    if (options.data_type && size_of(options.data_type->type) != 8) {
      throw InvalidArgument("a table's --dtype is f64, i64 or u64");
    }
    contents_.fields.clear();
    for (TableColumn& column : layout_.chosen) {
      if (options.data_type) column.type = options.data_type->type;
      contents_.fields.push_back({column.name, column.type});
    }
    contents_.data_type = {layout_.chosen.front().type, std::endian::native};
  }

  Piece next() override {
    const std::uint64_t start = file_.position();
    std::string text = file_.read(next_piece_bytes());
    if (text.empty()) return {};
    const std::uint64_t first_line = line_;
    line_ += line_ends_in(text);
    return {[this, first_line, is_last = file_.peek(1).empty(),
             text = std::move(text)](Sink& sink) { decode(text, first_line, is_last, sink); },
            file_.position() - start};
  }

 private:
  /// Whether this start of the file has too few rows to show the layout.
  [[nodiscard]] bool needs_more(std::string_view head, std::uint64_t lines_above) const {
    std::uint64_t rows = 0;
    std::size_t comment_bytes = 0;
    for_each_row(head, {0, 0, options_.comment}, 1, [&](const Row& row) {
      const bool is_comment = row.is_comment || (!options_.comment && row.text.starts_with('#'));
      rows += is_comment ? 0 : 1;
      comment_bytes += is_comment ? row.text.size() : 0;
    });
    return rows < lines_above + 200 && head.size() < max_row_bytes &&
           (lines_above > 0 || head.size() - comment_bytes < piece_bytes);
  }

  /// A piece always leaves the whole footer to the last one.
  std::size_t next_piece_bytes() {
    for (std::size_t wanted = piece_bytes; wanted <= max_row_bytes; wanted *= 4) {
      const std::size_t reach = wanted + (wanted > piece_bytes ? wanted : usual_end_bytes);
      const std::string_view text = file_.peek(reach);
      if (text.size() < reach) return text.size();
      const std::size_t whole = whole_rows_in(text.substr(0, wanted), layout_.dialect);
      if (whole > 0 && outlasts_footer(text.substr(whole))) return whole;
    }
    throw Error(
        fmt::format("line {} begins a row or a footer of over 64 MiB; if a quote there is plain "
                    "text, give --quote none",
                    line_));
  }

  [[nodiscard]] bool outlasts_footer(std::string_view text) const {
    if (!options_.skip_footer) return true;
    std::uint64_t rows = 0;
    for_each_row(text, layout_.dialect, 1, [&](const Row& row) { rows += row.is_comment ? 0 : 1; });
    return rows > *options_.skip_footer;
  }

  void decode(std::string_view text, std::uint64_t first_line, bool is_last, Sink& sink) {
    const Footer footer =
        is_last ? find_footer(text, first_line, layout_, options_.skip_footer) : Footer();
    ParsedRows rows(layout_, options_);
    const std::uint64_t unclosed =
        for_each_row(text, layout_.dialect, first_line, [&](const Row& row) {
          if (row.line > layout_.lines_above && row.line < footer.line) rows.add(row);
        });
    if (unclosed != 0) {
      throw Error(fmt::format(
          "line {} opens a quote that is never closed; if it is plain text, give --quote none",
          unclosed));
    }
    if (!footer.note.empty()) note(footer.note);
    for (const std::string_view doubt : rows.doubts()) note(std::string(doubt));
    if (first_line == 1 && is_last && !rows.has_values())
      note("no row of it has a value to count; --header and --column say where to look");
    rows.hand_to(sink);
  }

  TextFile file_;
  ReadOptions options_;
  TableLayout layout_;
  std::uint64_t line_ = 1;
};

}  // namespace

std::unique_ptr<Source> open_table(File file, const ReadOptions& options) {
  return std::make_unique<TableSource>(std::move(file), options);
}

}  // namespace cohist::io
