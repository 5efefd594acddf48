#include "src/io/table/rows.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "src/io/table/delimiters.hpp"
#include "src/io/table/row_scanner.hpp"

namespace cohist::io {
namespace {

constexpr std::size_t none = std::string_view::npos;

/// Takes the usual rows from their Delimiters, and leaves each other one to a RowScanner.
class Scanning {
 public:
  Scanning(std::string_view text, const Dialect& dialect, std::uint64_t first_line,
           const TakeRow& take)
      : text_(text), dialect_(dialect), take_(take), plain_(text, dialect), done_{0, first_line} {}

  Scanned plainly(std::size_t stop) {
    while (done_.bytes < stop && !done_.is_unclosed) take_plain_row();
    return done_;
  }

  Scanned quickly(std::size_t stop, const WantedCells& wanted) {
    fields_.resize(wanted.width);
    Delimiters found(dialect_, wanted.width);
    while (done_.bytes < stop && !done_.is_unclosed) {
      found.find(text_, done_.bytes);
      if (found.row_ends().empty()) take_plain_row();
      std::size_t first = 0;
      for (const std::size_t last : found.row_ends()) {
        const std::size_t end = found.place(last);
        const std::size_t next =
            end + (text_[end] == '\r' && text_.substr(end + 1).starts_with('\n') ? 2 : 1);
        if (last + 1 - first == wanted.width && split(found, first, wanted.columns)) {
          take_({fields_, text_.substr(done_.bytes, end - done_.bytes), done_.line, done_.line});
          done_ = {next, done_.line + 1};
        } else {
          take_plain_row();
        }
        first = last + 1;
        if (done_.bytes != next || next >= stop) break;
      }
    }
    return done_;
  }

 private:
  [[nodiscard]] bool is_blank(char letter) const {
    return letter == ' ' || (letter == '\t' && dialect_.separator != '\t');
  }

  /// False if the row may be a comment, or empty.
  [[nodiscard]] bool split(const Delimiters& found, std::size_t first,
                           std::span<const std::size_t> columns) {
    const char lead = text_[done_.bytes];
    if (lead == '#' || is_blank(lead) || (dialect_.comment && dialect_.comment->starts_with(lead)))
      return false;
    bool has_text = false;
    for (const std::size_t column : columns) {
      const char* begin =
          text_.data() + (column == 0 ? done_.bytes : found.place(first + column - 1) + 1);
      const char* end = text_.data() + found.place(first + column);
      if (*begin == dialect_.quote && dialect_.quote != 0) {
        ++begin;
        --end;
      } else {
        while (begin < end && is_blank(*begin)) ++begin;
        while (begin < end && is_blank(end[-1])) --end;
      }
      fields_[column] = {begin, end};
      has_text = has_text || begin < end;
    }
    const std::array marks{dialect_.separator, dialect_.quote, ' ', '\t'};
    return has_text || text_.find_first_not_of({marks.data(), marks.size()}, done_.bytes) <
                           found.place(first + fields_.size() - 1);
  }

  void take_plain_row() {
    Row row{{}, {}, done_.line};
    plain_.move_to(done_.bytes);
    done_.is_unclosed = !plain_.scan(row);
    if (done_.is_unclosed) return;
    // One empty cell was written as "", on purpose.
    if (row.fields.size() == 1 || !std::ranges::all_of(row.fields, &std::string_view::empty))
      take_(row);
    done_ = {std::min(plain_.position(), text_.size()), row.last_line + 1};
  }

  std::string_view text_;
  const Dialect& dialect_;
  const TakeRow& take_;
  RowScanner plain_;
  Scanned done_;
  std::vector<std::string_view> fields_;
};

}  // namespace

std::uint64_t for_each_row(std::string_view text, const Dialect& dialect, std::uint64_t first_line,
                           const TakeRow& take) {
  const Scanned all = Scanning(text, dialect, first_line, take).plainly(text.size());
  return all.is_unclosed ? all.line : 0;
}

Scanned scan_rows(std::string_view text, std::size_t stop, const Dialect& dialect,
                  std::uint64_t first_line, const WantedCells& wanted, const TakeRow& take) {
  Scanning scanning(text, dialect, first_line, take);
  stop = std::min(stop, text.size());
  return wanted.width > 0 && Delimiters::can_find(dialect) ? scanning.quickly(stop, wanted)
                                                           : scanning.plainly(stop);
}

std::string_view whole_lines_in(std::string_view text) {
  // A last CR may be half of a line's end.
  if (text.ends_with('\r')) text.remove_suffix(1);
  return text.substr(0, text.find_last_of("\r\n") + 1);
}

std::string without_doubled(std::string_view field, char quote) {
  std::string text;
  for (std::size_t at = 0; at < field.size(); ++at) {
    text += field[at];
    if (field[at] == quote && field.substr(at + 1).starts_with(quote)) ++at;
  }
  return text;
}

std::uint64_t line_ends_in(std::string_view text) {
  std::uint64_t ends = 0;
  for (std::size_t at = text.find('\n'); at != none; at = text.find('\n', at + 1)) ++ends;
  for (std::size_t at = text.find('\r'); at != none; at = text.find('\r', at + 1))
    ends += text.substr(at + 1).starts_with('\n') ? 0U : 1U;
  return ends;
}

}  // namespace cohist::io
