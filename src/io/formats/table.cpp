// Some columns of CSV, TSV or plain text.
//
// Each piece has the rows that begin within a range of bytes, and threads read and parse them side
// by side. Only the piece before can tell for sure where the first of those rows is, and on which
// line. So a thread parses from a guess, then waits to be told, and parses again if it guessed
// wrong or met a fault.
#include <fmt/format.h>

#include <algorithm>
#include <future>
#include <utility>

#include "cohist/error.hpp"
#include "src/io/formats/formats.hpp"
#include "src/io/table/footer.hpp"
#include "src/io/table/layout.hpp"
#include "src/io/table/parsed_rows.hpp"
#include "src/io/table/text_file.hpp"
#include "src/io/text.hpp"
#include "support/worklist/chunk_list.hpp"

namespace cohist::io {
namespace {

constexpr std::size_t piece_bytes = 1 << 20;

// Enough for a thousand rows of most tables, and for any footer.
constexpr std::size_t usual_end_bytes = 64 << 10;

// A piece is read with this much after it, so that it can end its last row and leave any footer.
constexpr std::size_t usual_lookahead = 2 * usual_end_bytes;

// A scan that begins inside quotes is right again after that row, so a guess begins this early.
constexpr std::size_t run_up_bytes = 4 << 10;

/// Where a row begins.
struct Place {
  std::uint64_t offset;
  std::uint64_t line;
};

struct Parsed {
  Place start;
  Place end;
  ParsedRows rows;
  bool is_last = false;
  std::string note{};
};

class TableSource final : public Source {
 public:
  TableSource(File file, const ReadOptions& options)
      : file_(std::move(file), options.encoding), options_(options), cut_(file_.start()) {
    const std::uint64_t lines_above = options.header.value_or(0) + options.skip_rows.value_or(0);
    std::size_t wanted = usual_end_bytes;
    std::string room;
    std::string_view head = file_.read(cut_, wanted, room);
    while (head.size() == wanted && needs_more(head, lines_above))
      head = file_.read(cut_, wanted *= 4, room);
    if (head.size() == wanted && line_ends_in(head) <= lines_above && lines_above > 0)
      throw Error("--header and --skip-rows can reach only into its first 64 MiB");
    layout_ = find_layout(head, head.size() < wanted, options);
    if (!options.skip_rows) check_first_row(head, layout_);
    for (const std::string& text : layout_.notes) note(text);
    if (options.data_type && size_of(options.data_type->type) != 8) {
      throw InvalidArgument("a table's --dtype is f64, i64 or u64");
    }
    describe_columns();
    std::promise<Place> first;
    first.set_value({cut_, 1});
    next_start_ = first.get_future();
  }

  Piece next() override {
    const std::uint64_t position = file_.position();
    std::uint64_t end = cut_ + piece_bytes;
    // The last piece is parsed by itself, so it is kept short.
    const std::uint64_t tail =
        file_.size().value_or(0) - std::min(file_.size().value_or(0), 2 * usual_lookahead);
    if (cut_ > file_.start() && cut_ < tail) end = std::min(end, tail);
    end = file_.reach(end);
    if (end == cut_) return {};
    const auto told = std::make_shared<std::promise<Place>>();
    return {[this, range = support::Range{std::exchange(cut_, end), end}, told,
             start = std::exchange(next_start_, told->get_future())](Sink& sink) {
              decode(range, start, *told, sink);
            },
            file_.position() - position};
  }

 private:
  void describe_columns() {
    contents_.fields.clear();
    std::vector<std::string> names;
    for (TableColumn& column : layout_.chosen) {
      if (options_.data_type) column.type = options_.data_type->type;
      contents_.fields.push_back({column.name, column.type});
      names.push_back(column.name);
    }
    if (names.empty())
      contents_.fields = {{"", options_.data_type ? options_.data_type->type : SampleType::f64}};
    contents_.data_type = {contents_.fields.front().type, std::endian::native};
    if (!options_.measures_columns || names.size() < 2) return;
    for (const Field& field : contents_.fields) {
      if (field.type == contents_.data_type.type) continue;
      throw Error(
          fmt::format("{} holds {}, but {} holds {}; measure them separately, or give --dtype f64 "
                      "to round both",
                      quoted_text(names.front()), name_of(contents_.data_type.type),
                      quoted_text(field.label), name_of(field.type)));
    }
    contents_.fields.resize(1);
    contents_.channels = std::move(names);
  }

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

  void decode(support::Range range, const std::shared_future<Place>& told_start,
              std::promise<Place>& told_end, Sink& sink) {
    const bool is_told = told_start.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    std::optional<Parsed> parsed = is_told ? std::nullopt : parse_from_guess(range);
    Place start{};
    try {
      start = told_start.get();
    } catch (const std::future_error&) {
      return;  // an earlier piece has failed
    }
    if (start.offset >= range.end) return told_end.set_value(start);
    if (!parsed || parsed->start.offset != start.offset || start.line <= layout_.lines_above)
      parsed.emplace(parse(start, range.end));
    file_.forget_before(range.begin);
    told_end.set_value({parsed->end.offset, start.line + parsed->end.line - parsed->start.line});

    if (!parsed->note.empty()) note(parsed->note);
    for (const std::string_view doubt : parsed->rows.doubts()) note(std::string(doubt));
    if (start.line == 1 && parsed->is_last && !parsed->rows.has_values())
      note("no row of it has a value to count; --header and --column say where to look");
    parsed->rows.hand_to(sink);
  }

  /// Its lines are numbered as if it came right under the header.
  [[nodiscard]] std::optional<Parsed> parse_from_guess(support::Range range) {
    const std::uint64_t first = range.begin - std::min(range.begin, run_up_bytes);
    const std::size_t bytes = range.end - first + usual_lookahead;
    try {
      const std::string_view text = file_.read(first, bytes, room());
      if (text.size() < bytes) return std::nullopt;
      const std::size_t skipped =
          scan_rows(text, range.begin - first, layout_.dialect, 1, {}, [](const Row&) {}).bytes;
      if (first + skipped < range.begin || first + skipped >= range.end) return std::nullopt;
      return parse_within(text.substr(skipped), {first + skipped, layout_.lines_above + 1},
                          range.end);
    } catch (const Error&) {
      return std::nullopt;
    }
  }

  [[nodiscard]] Parsed parse(Place start, std::uint64_t stop) {
    for (std::size_t lookahead = usual_lookahead; lookahead <= max_row_bytes; lookahead *= 8) {
      const std::size_t bytes = stop - start.offset + lookahead;
      const std::string_view text = file_.read(start.offset, bytes, room());
      if (text.size() < bytes) return parse_last(text, start);
      if (std::optional parsed = parse_within(text, start, stop)) return *std::move(parsed);
    }
    const Scanned rows = skim(file_.read(start.offset, stop - start.offset, room()), start.line,
                              stop - start.offset);
    throw Error(
        fmt::format("line {} begins a row or a footer of over 64 MiB; if a quote there is plain "
                    "text, give --quote none",
                    rows.line - (rows.is_unclosed ? 0 : 1)));
  }

  /// Nothing, unless the text has all the rows before `stop`, and then enough to hold the footer.
  [[nodiscard]] std::optional<Parsed> parse_within(std::string_view text, Place start,
                                                   std::uint64_t stop) const {
    text = whole_lines_in(text);
    const std::size_t bytes = stop - start.offset;
    if (options_.skip_footer > 0U && !outlasts_footer(text.substr(skim(text, 1, bytes).bytes)))
      return std::nullopt;
    Parsed parsed{start, start, {layout_, options_}};
    const Scanned rows = take_rows(text, bytes, Footer().line, parsed);
    if (rows.is_unclosed || rows.bytes + usual_end_bytes > text.size()) return std::nullopt;
    return parsed;
  }

  [[nodiscard]] Parsed parse_last(std::string_view text, Place start) const {
    const Footer footer = find_footer(text, start.line, layout_, options_.skip_footer);
    Parsed parsed{start, start, {layout_, options_}, true, footer.note};
    const Scanned rows = take_rows(text, text.size(), footer.line, parsed);
    if (!rows.is_unclosed) return parsed;
    throw Error(fmt::format(
        "line {} opens a quote that is never closed; if it is plain text, give --quote none",
        rows.line));
  }

  Scanned take_rows(std::string_view text, std::size_t stop, std::uint64_t end_line,
                    Parsed& parsed) const {
    const Scanned rows = scan_rows(text, stop, layout_.dialect, parsed.start.line,
                                   parsed.rows.wanted_cells(), [&](const Row& row) {
                                     if (row.line > layout_.lines_above && row.line < end_line)
                                       parsed.rows.add(row);
                                   });
    parsed.end = {parsed.start.offset + rows.bytes, rows.line};
    return rows;
  }

  [[nodiscard]] Scanned skim(std::string_view text, std::uint64_t first_line,
                             std::size_t stop) const {
    return scan_rows(text, stop, layout_.dialect, first_line, {layout_.columns}, [](const Row&) {});
  }

  [[nodiscard]] bool outlasts_footer(std::string_view text) const {
    std::uint64_t rows = 0;
    for_each_row(text, layout_.dialect, 1, [&](const Row& row) { rows += row.is_comment ? 0 : 1; });
    return rows > options_.skip_footer;
  }

  /// Fresh memory for each piece would take as long to fault in as to parse.
  [[nodiscard]] static std::string& room() {
    thread_local std::string own;
    return own;
  }

  TextFile file_;
  ReadOptions options_;
  TableLayout layout_;
  std::uint64_t cut_;  // where the next piece's range begins
  std::shared_future<Place> next_start_;
};

}  // namespace

std::unique_ptr<Source> open_table(File file, const ReadOptions& options) {
  return std::make_unique<TableSource>(std::move(file), options);
}

}  // namespace cohist::io
