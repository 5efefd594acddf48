// The plain way to read rows, which defines what they are: see rows.hpp.
#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

#include "src/io/table/rows.hpp"

namespace cohist::io {

[[nodiscard]] inline bool is_line_end(char letter) {
  return letter == '\n' || letter == '\r';
}

/// Reads one row after another.
class RowScanner {
 public:
  RowScanner(std::string_view text, const Dialect& dialect)
      : text_(text),
        dialect_(dialect),
        separator_(dialect.separator == 0 ? '\n' : dialect.separator),
        other_separator_(dialect.separator == ' ' ? '\t' : separator_) {}

  [[nodiscard]] std::size_t position() const { return at_; }

  /// To the start of a later row.
  void move_to(std::size_t position) { at_ = position; }

  /// Leaves `row.line` to the caller. False if the row ends inside quotes.
  bool scan(Row& row) {
    const std::size_t start = at_;
    row.is_comment = begins_comment();
    row.last_line = row.line;
    fields_.clear();
    for (bool more = true; more; ++at_) {
      skip_blanks();
      const bool ends = at_ == text_.size() || is_line_end(text_[at_]);
      if (!ends && !row.is_comment && text_[at_] == dialect_.quote && dialect_.quote != 0) {
        if (!scan_quoted(row)) return false;
      } else if (!ends || (dialect_.separator != ' ' && !fields_.empty())) {
        scan_plain();
      }
      more = at_ < text_.size() && !is_line_end(text_[at_]);
    }
    row.text = text_.substr(start, at_ - 1 - start);
    row.fields = fields_;
    if (at_ < text_.size() && text_[at_ - 1] == '\r' && text_[at_] == '\n') ++at_;
    return true;
  }

 private:
  static constexpr std::size_t none = std::string_view::npos;

  [[nodiscard]] bool ends_field(char letter) const {
    return letter == separator_ || letter == other_separator_ || is_line_end(letter);
  }
  [[nodiscard]] bool is_padding(char letter) const {
    return (letter == ' ' || letter == '\t') && !ends_field(letter);
  }

  void skip_blanks() {
    while (at_ < text_.size() && (text_[at_] == ' ' || (text_[at_] == '\t' && separator_ != '\t')))
      ++at_;
  }

  bool begins_comment() {
    skip_blanks();
    const std::string_view rest = text_.substr(at_);
    if (dialect_.comment) return !dialect_.comment->empty() && rest.starts_with(*dialect_.comment);
    return rest.starts_with('#') && (rest.size() == 1 || rest[1] == ' ' || is_line_end(rest[1]) ||
                                     (rest[1] == '\t' && separator_ == ' '));
  }

  /// Each letter is searched for on its own, which the C library does several times as fast.
  std::size_t line_end() {
    if (next_feed_ <= at_) next_feed_ = std::min(text_.find('\n', at_), text_.size());
    if (next_return_ <= at_)
      next_return_ = std::min(text_.substr(0, next_feed_).find('\r', at_), next_feed_);
    return next_return_;
  }

  void scan_plain() {
    std::string_view field = text_.substr(at_, line_end() - at_);
    field = field.substr(0, field.find(separator_));
    if (other_separator_ != separator_) field = field.substr(0, field.find(other_separator_));
    at_ += field.size();
    while (!field.empty() && is_padding(field.back())) field.remove_suffix(1);
    fields_.push_back(field);
  }

  bool scan_quoted(Row& row) {
    std::size_t partner = text_.find(dialect_.quote, at_ + 1);
    while (partner != none && partner + 1 < text_.size() && text_[partner + 1] == dialect_.quote)
      partner = text_.find(dialect_.quote, partner + 2);
    if (partner == none) return false;
    std::size_t end = partner + 1;
    while (end < text_.size() && is_padding(text_[end])) ++end;
    if (end < text_.size() && !ends_field(text_[end])) {
      scan_plain();
      return true;
    }
    row.last_line += line_ends_in(fields_.emplace_back(text_.substr(at_ + 1, partner - at_ - 1)));
    at_ = end;
    return true;
  }

  std::string_view text_;
  const Dialect& dialect_;
  char separator_;
  char other_separator_;
  std::size_t at_ = 0;
  std::size_t next_feed_ = 0;
  std::size_t next_return_ = 0;  // or the next line feed, if that is sooner
  std::vector<std::string_view> fields_;
};

}  // namespace cohist::io
