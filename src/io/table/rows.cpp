#include "src/io/table/rows.hpp"

#include <csv.h>

#include <algorithm>
#include <exception>
#include <vector>

namespace cohist::io {
namespace {

constexpr std::size_t none = std::string_view::npos;

class RowParser {
 public:
  RowParser(Dialect dialect, const std::function<void(const Row&)>& take)
      : dialect_(dialect), take_(take) {
    csv_init(&parser_, 0);
    csv_set_delim(&parser_, static_cast<unsigned char>(dialect.separator));
    csv_set_blk_size(&parser_, 1 << 20);
  }
  ~RowParser() { csv_free(&parser_); }
  RowParser(const RowParser&) = delete;
  RowParser& operator=(const RowParser&) = delete;

  /// `line` ends with its newline.
  void feed(std::string_view line, std::uint64_t number) {
    line_ = number;
    if (dialect_.separator == ' ') {
      std::ranges::replace(spaced_ = line, '\t', ' ');
      line = spaced_;
    }
    if (open_since_ == 0 && split_in_place(line)) return hand_on();
    if (open_since_ == 0) open_since_ = number;
    if (csv_parse(&parser_, line.data(), line.size(), on_field, on_row, this) != line.size())
      throw std::bad_alloc();
    if (failure_) std::rethrow_exception(failure_);
  }

  /// The line of a row that has not ended, or 0.
  [[nodiscard]] std::uint64_t open_since() const { return open_since_; }

 private:
  [[nodiscard]] bool is_blank(char letter) const {
    return (letter == ' ' || letter == '\t') && letter != dialect_.separator;
  }

  [[nodiscard]] std::string_view without_blanks(std::string_view field) const {
    while (!field.empty() && is_blank(field.front())) field.remove_prefix(1);
    while (!field.empty() && is_blank(field.back())) field.remove_suffix(1);
    return field;
  }

  /// Gives what libcsv would, several times as fast, for a line whose quoted fields hold no quote.
  bool split_in_place(std::string_view line) {
    fields_.clear();
    if (std::ranges::all_of(line, [](char letter) {
          return letter == ' ' || letter == '\t' || letter == '\r' || letter == '\n';
        }))
      return true;
    line.remove_suffix(line.ends_with("\r\n") ? 2 : 1);
    if (line.find(dialect_.newline == '\n' ? '\r' : '\n') != none) return false;
    while (true) {
      const bool quoted = line.starts_with('"');
      const std::size_t end =
          quoted ? line.find('"', 1) + 1 : std::min(line.find(dialect_.separator), line.size());
      if (quoted && end == 0) return false;
      const std::string_view field =
          quoted ? line.substr(1, end - 2) : without_blanks(line.substr(0, end));
      if (field.starts_with('"')) return false;
      if (!field.empty() || dialect_.separator != ' ') fields_.push_back(field);
      if (end == line.size() || line[end] != dialect_.separator) return end == line.size();
      line.remove_prefix(end + 1);
    }
  }

  /// One empty field was written as "", on purpose.
  void hand_on() {
    if (fields_.size() == 1 || !std::ranges::all_of(fields_, &std::string_view::empty))
      take_({fields_, line_});
  }

  /// Exceptions may not pass through libcsv.
  template <class Action>
  void shielded(const Action& action) noexcept {
    try {
      if (!failure_) action();
    } catch (...) {
      failure_ = std::current_exception();
    }
  }

  static void on_field(void* field, std::size_t size, void* self) {
    auto& parser = *static_cast<RowParser*>(self);
    if (size == 0 && parser.dialect_.separator == ' ') return;
    parser.shielded([&] {
      if (size > 0) parser.text_.append(static_cast<const char*>(field), size);
      parser.ends_.push_back(parser.text_.size());
    });
  }

  static void on_row(int /*terminator*/, void* self) {
    auto& parser = *static_cast<RowParser*>(self);
    parser.open_since_ = 0;
    parser.shielded([&] { parser.end_row(); });
  }

  void end_row() {
    fields_.clear();
    for (std::size_t start = 0; const std::size_t end : ends_) {
      fields_.emplace_back(text_.data() + start, end - start);
      start = end;
    }
    hand_on();
    text_.clear();
    ends_.clear();
  }

  Dialect dialect_;
  const std::function<void(const Row&)>& take_;
  csv_parser parser_{};
  std::uint64_t line_ = 0;
  std::uint64_t open_since_ = 0;
  std::string spaced_;
  std::string text_;
  std::vector<std::size_t> ends_;
  std::vector<std::string_view> fields_;
  std::exception_ptr failure_;
};

bool is_boundary(char letter, Dialect dialect) {
  return letter == dialect.separator || letter == '\n' || letter == '\r' ||
         (letter == '\t' && dialect.separator == ' ');
}

/// Whether only blanks lie between a quote and the field's end, looking by `step`.
bool is_at_boundary(std::string_view text, std::size_t quote, std::size_t step, Dialect dialect) {
  for (std::size_t at = quote + step; at < text.size(); at += step) {
    if (is_boundary(text[at], dialect)) return true;
    if (text[at] != ' ' && text[at] != '\t') return false;
  }
  return true;
}

std::size_t closing_quote(std::string_view text, std::size_t opening, Dialect dialect) {
  std::size_t at = text.find('"', opening + 1);
  while (at != none && !is_at_boundary(text, at, 1, dialect))
    at = text.find('"', at + (text[at + 1] == '"' ? 2 : 1));
  return at;
}

}  // namespace

std::uint64_t for_each_row(std::string_view text, Dialect dialect, std::uint64_t first_line,
                           const std::function<void(const Row&)>& take) {
  RowParser parser(dialect, take);
  for (std::uint64_t number = first_line; !text.empty(); ++number) {
    const std::size_t end = text.find(dialect.newline);
    if (end == none) {
      parser.feed(std::string(text) + '\n', number);
      break;
    }
    parser.feed(text.substr(0, end + 1), number);
    text.remove_prefix(end + 1);
  }
  return parser.open_since();
}

std::size_t whole_rows_in(std::string_view text, Dialect dialect) {
  std::size_t whole = 0;
  for (std::size_t from = 0;;) {
    const std::size_t quote = text.find('"', from);
    const std::size_t newline =
        text.substr(from, quote == none ? none : quote - from).rfind(dialect.newline);
    if (newline != none) whole = from + newline + 1;
    if (quote == none) return whole;
    // A quote in the middle of a field, as for inches, opens nothing.
    const std::size_t last =
        is_at_boundary(text, quote, none, dialect) ? closing_quote(text, quote, dialect) : quote;
    if (last == none) return whole;
    from = last + 1;
  }
}

}  // namespace cohist::io
