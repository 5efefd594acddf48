#include "src/io/table/footer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "cohist/error.hpp"
#include "src/io/text.hpp"

namespace cohist::io {
namespace {

constexpr std::size_t most_closing_rows = 16;

enum class Label : std::uint8_t {
  none,
  weak,  ///< as likely a name, a unit or a category, such as Max or min
  strong,
};

Label label_of(std::string_view text) {
  const auto is_strong = [](std::string_view word) {
    return is_one_of(word, {"total",  "totals",         "subtotal", "sum",        "mean",
                            "means",  "average",        "averages", "avg",        "median",
                            "std",    "stdev",          "stddev",   "deviation",  "variance",
                            "gesamt", "gesamtergebnis", "summe",    "mittelwert", "moyenne",
                            "totale", "totaal"});
  };
  // Such as "Total:", "Std. Dev." or "Grand mean (m)".
  constexpr std::string_view marks = " .:=_*-[]";
  text = text.substr(0, text.find('(', 1));
  text.remove_prefix(std::min(text.find_first_not_of(marks), text.size()));
  text = text.substr(0, text.find_last_not_of(marks) + 1);
  if (is_strong(text.substr(0, text.find_first_of(marks))) ||
      is_strong(text.substr(text.find_last_of(marks) + 1)))
    return Label::strong;
  return is_one_of(text,
                   {"sd", "s.d", "st. dev", "st dev", "se", "sem", "standard error", "var", "min",
                    "max", "minimum", "maximum", "range", "iqr", "count", "all", "overall"})
             ? Label::weak
             : Label::none;
}

/// What else pandas' describe() writes, though it would not begin the closing rows.
bool may_follow_label(std::string_view text) {
  return label_of(text) != Label::none || parse_cell(text, {}).is_percent ||
         is_one_of(text, {"unique", "top", "freq"});
}

bool is_number_or_date(std::string_view text) {
  return looks_numeric(text) || is_date(trimmed(text));
}

struct Seen {
  std::string_view text;
  std::uint64_t line;
  bool follows_gap;
};

using Cells = std::vector<std::string_view>;

/// Nothing is guessed of a table that has none.
const TableColumn& lead_of(const TableLayout& layout) {
  return layout.lead ? *layout.lead : layout.keys.front();
}

Cells cells_of(const Seen& seen, const TableLayout& layout) {
  Cells cells;
  for_each_row(seen.text, layout.dialect, 1,
               [&](const Row& row) { cells.assign(row.fields.begin(), row.fields.end()); });
  cells.resize(std::max({cells.size(), layout.columns, lead_of(layout).index + 1}));
  return cells;
}

std::vector<Seen> rows_of(std::string_view text, std::uint64_t first_line,
                          const TableLayout& layout) {
  std::vector<Seen> rows;
  std::uint64_t next_line = first_line;
  for_each_row(text, layout.dialect, first_line, [&](const Row& row) {
    if (row.line > layout.lines_above && !row.is_comment)
      rows.push_back({row.text, row.line, row.line > next_line});
    if (!row.is_comment || row.line == next_line) next_line = row.last_line + 1;
  });
  return rows;
}

/// Notes hold no number, and an empty line sets them off. Without one, a word is a fault.
std::size_t rows_above_notes(std::span<const Seen> rows, const TableLayout& layout) {
  std::size_t end = rows.size();
  for (std::size_t index = end - 1; index > 0; --index) {
    const Cells cells = cells_of(rows[index], layout);
    const std::string_view value = cells[lead_of(layout).index];
    if (cells.front().empty() || std::ranges::any_of(cells, looks_numeric) ||
        !(value.empty() || (is_word(value) && !is_failed_value(value))))
      break;
    if (rows[index].follows_gap) end = index;
  }
  return end;
}

struct Closing {
  std::size_t first;  ///< among the rows
  std::string_view label{};
  bool is_sure = false;
  bool recurs = false;
};

struct Above {
  bool has_names = false;
  bool has_numbers = false;
  bool has_label = false;
  bool are_labels = true;  ///< all, as in a table of statistics
};

/// The last rows of a table, and the labels among them.
class Ending {
 public:
  Ending(std::span<const Seen> rows, const TableLayout& layout, std::size_t most_rows,
         Label weakest)
      : rows_(rows),
        layout_(layout),
        weakest_(weakest),
        first_(rows.size() - std::min(most_rows, rows.size() - 1)) {
    for (const Seen& row : rows.subspan(first_)) last_.push_back(cells_of(row, layout));
  }

  [[nodiscard]] Closing closing() const {
    for (std::size_t index = 0; index < last_.size(); ++index) {
      for (std::size_t column = 0; column < layout_.columns; ++column) {
        if (const auto found = closing_from(index, column)) return *found;
      }
      for (std::size_t column = 0; column < layout_.columns; ++column) {
        if (stands_out(index, column)) return {first_ + index, last_[index][column]};
      }
    }
    return {rows_.size()};
  }

 private:
  [[nodiscard]] Cell value_in(const Cells& cells) const {
    return parse_cell(cells[lead_of(layout_).index], lead_of(layout_).notation);
  }

  /// Whether the cell is a label in any language: it ends a column of numbers or dates, or is new
  /// beside the sum of the values. A blank ends many a column, so it does that only in the first.
  [[nodiscard]] bool stands_out(std::size_t index, std::size_t column) const {
    const std::string_view text = trimmed(last_[index][column]);
    const Cell value = value_in(last_[index]);
    if (!value.is_number() || is_date(text) || is_failed_value(text) ||
        !(text.empty() || is_word(text)))
      return false;
    const auto is_keyed = [&](const Cells& cells) { return is_number_or_date(cells[column]); };
    bool ends_numbers = (column == 0 || !text.empty()) &&
                        std::ranges::none_of(std::span(last_).subspan(index), is_keyed);
    bool may_be_sum = index + 1 == last_.size();
    double sum = 0;
    std::size_t terms = 0;
    for (const Seen& row : rows_.first(first_ + index)) {
      const Cells cells = cells_of(row, layout_);
      const Cell term = value_in(cells);
      if (!term.is_number()) continue;
      ends_numbers = ends_numbers && is_keyed(cells);
      may_be_sum = may_be_sum && std::abs(term.value) < std::abs(value.value) &&
                   trimmed(cells[column]) != text;
      if (!ends_numbers && !may_be_sum) return false;
      sum += term.value;
      ++terms;
    }
    // Two terms make the third too often, as in 1, 2, 3.
    return (ends_numbers && terms > 1) || (terms > 2 && std::abs(sum / value.value - 1) < 1e-9);
  }

  [[nodiscard]] std::optional<Closing> closing_from(std::size_t index, std::size_t column) const {
    const auto rest = std::span(last_).subspan(index);
    const std::string_view text = rest.front()[column];
    const Label label = label_of(text);
    if (label < weakest_) return std::nullopt;
    const auto labelled = std::ranges::count_if(
        rest, [&](const Cells& cells) { return may_follow_label(cells[column]); });
    const bool are_words = std::ranges::all_of(rest, [&](const Cells& cells) {
      return is_word(cells[column]) || may_follow_label(cells[column]);
    });
    const Above above = above_of(first_ + index, column, text);
    if (above.are_labels) return std::nullopt;
    const bool recurs =
        above.has_label || std::ranges::any_of(rest.subspan(1), [&](const Cells& cells) {
          return cells[column] == text;
        });
    if (above.has_names) {
      // Among names, a label that recurs is one more, unless it ends each group as its total.
      const bool ends_groups = rest.size() == 1 && is_one_of(text, {"total", "subtotal", "sum"}) &&
                               cells_of(rows_.front(), layout_)[column] != text;
      if (recurs && !ends_groups) return std::nullopt;
    }
    // Statistics without a known label may follow, but few.
    const std::ptrdiff_t unknown = label == Label::strong || labelled > 1 ? 2 : 0;
    if (std::ssize(rest) - labelled > unknown && (above.has_names || !are_words))
      return std::nullopt;
    const bool is_plain = labelled > 1 || (label == Label::strong && above.has_numbers);
    return Closing{first_ + index, text, !above.has_names && !recurs && are_words && is_plain,
                   recurs};
  }

  /// What a column holds above a row that has that `label` in it.
  [[nodiscard]] Above above_of(std::size_t end, std::size_t column, std::string_view label) const {
    Above above;
    for (const Seen& row : rows_.first(end)) {
      const std::string_view text = cells_of(row, layout_)[column];
      const bool is_label = label_of(text) != Label::none;
      above.has_names = above.has_names || (!is_label && is_word(text));
      above.has_numbers = above.has_numbers || looks_numeric(text);
      above.has_label = above.has_label || text == label;
      above.are_labels = above.are_labels && is_label;
      if (above.has_names && above.has_label) break;
    }
    return above;
  }

  std::span<const Seen> rows_;
  const TableLayout& layout_;
  Label weakest_;
  std::size_t first_;  // of the rows that may close the table
  std::vector<Cells> last_;
};

/// The `flag` takes a number of rows: those `outside` the doubtful ones, with or without these.
[[noreturn]] void refuse(std::span<const Seen> rows, const Closing& closing, std::string_view flag,
                         std::size_t outside) {
  const std::uint64_t line = rows[closing.first].line;
  const std::string label = closing.label.empty() ? "by a blank" : quoted_text(closing.label);
  if (closing.recurs) {
    throw Error(fmt::format(
        "line {} and others are labelled {}, and may sum up other rows; {} {} counts them, and "
        "--comment leaves out lines by how they begin",
        line, label, flag, outside));
  }
  throw Error(fmt::format(
      "line {0} is labelled {1}, and may be data or may sum up other rows; {2} {3} leaves it out, "
      "and {2} {4} counts it",
      line, label, flag, outside + rows.size() - closing.first, outside));
}

}  // namespace

void check_first_row(std::string_view text, const TableLayout& layout) {
  std::vector<Seen> rows = rows_of(text, 1, layout);
  if (rows.empty() || layout.lines_above == 0 || !layout.lead) return;
  std::ranges::reverse(rows);
  const Closing closing = Ending(rows, layout, 1, Label::strong).closing();
  if (closing.first < rows.size()) refuse(rows, closing, "--skip-rows", layout.rows_of_units);
}

Footer find_footer(std::string_view text, std::uint64_t first_line, const TableLayout& layout,
                   std::optional<std::uint64_t> skip) {
  if (skip == 0U || (!skip && !layout.lead)) return {};
  const std::vector<Seen> rows = rows_of(text, first_line, layout);
  if (rows.empty()) return {};
  if (skip) return {rows[rows.size() - std::min<std::size_t>(*skip, rows.size())].line};

  const std::size_t end = rows_above_notes(rows, layout);
  const Closing closing =
      Ending(std::span(rows).first(end), layout, most_closing_rows, Label::weak).closing();
  if (closing.first == rows.size()) return {};
  const std::uint64_t line = rows[closing.first].line;
  const std::size_t left_out = rows.size() - closing.first;
  if (closing.first == end) {
    return {line, fmt::format(
                      "words under the table are left out as notes; --skip-footer {} confirms that",
                      left_out)};
  }
  if (!closing.is_sure)
    refuse(std::span(rows).first(end), closing, "--skip-footer", rows.size() - end);
  return {line, fmt::format("its closing rows, from {} on line {}, are left out; --skip-footer {} "
                            "confirms that",
                            quoted_text(closing.label), line, left_out)};
}

}  // namespace cohist::io
