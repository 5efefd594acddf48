#include "src/io/table/footer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <vector>

#include "cohist/error.hpp"

namespace cohist::io {
namespace {

enum class Kind : std::uint8_t { data, note, total, summary };

struct Seen {
  std::uint64_t line;
  Kind kind;
  bool follows_gap;
};

Kind kind_of(const Row& row, const TableLayout& layout) {
  const std::size_t column = layout.chosen.front().index;
  const std::string_view value = column < row.fields.size() ? row.fields[column] : "";
  if (value.empty() || parse_cell(value, layout.chosen.front().notation).kind == Cell::Kind::word) {
    const bool has_number = std::ranges::any_of(row.fields, looks_numeric);
    return has_number || row.fields.front().empty() ? Kind::data : Kind::note;
  }
  for (std::string_view label : {row.fields.front(), row.fields.back()}) {
    const bool is_first = label.data() == row.fields.front().data();
    if (label.ends_with(':')) label.remove_suffix(1);
    if (is_one_of(label, {"total", "totals", "grand total", "sum"}))
      return is_first ? Kind::total : Kind::summary;
    if (is_one_of(label, {"mean", "average", "avg", "median", "sd", "std", "stdev", "min", "max",
                          "count", "all"}))
      return Kind::summary;
  }
  return Kind::data;
}

bool sums_up(const Seen& row) {
  return row.kind == Kind::total || row.kind == Kind::summary;
}

}  // namespace

Footer find_footer(std::string_view text, std::uint64_t first_line, const TableLayout& layout,
                   std::optional<std::uint64_t> skip) {
  std::vector<Seen> rows;
  std::uint64_t next_line = first_line;
  for_each_row(text, layout.dialect, first_line, [&](const Row& row) {
    if (row.line > layout.lines_above && !row.is_comment)
      rows.push_back({row.line, kind_of(row, layout), row.line > next_line});
    if (!row.is_comment || row.line == next_line) next_line = row.last_line + 1;
  });
  if (skip == 0U || rows.empty()) return {};
  if (skip) return {rows[rows.size() - std::min<std::size_t>(*skip, rows.size())].line};

  // Notes hold no number, and an empty line sets them off. Without one, a word is a fault.
  Footer footer;
  std::size_t end = rows.size();
  for (std::size_t index = end; index > 1 && rows[index - 1].kind == Kind::note; --index) {
    if (rows[index - 1].follows_gap) end = index - 1;
  }
  if (end < rows.size()) {
    footer = {
        rows[end].line,
        fmt::format("words under the table are left out as notes; --skip-footer {} confirms that",
                    rows.size() - end)};
  }
  // A label that also comes earlier is only a name.
  const auto body = std::span(rows).first(end);
  const auto first = std::ranges::find_if(body, sums_up);
  if (first == body.end() || !std::all_of(first, body.end(), sums_up)) return footer;
  const std::string advice =
      fmt::format("--skip-footer {} leaves that out, and --skip-footer {} counts it",
                  rows.size() - static_cast<std::size_t>(first - body.begin()), rows.size() - end);
  if (body.back().kind == Kind::total)
    throw Error(
        fmt::format("line {}, the last, looks like a row of totals; {}", body.back().line, advice));
  footer.note += fmt::format("{}what is counted from line {} on looks like totals or means; {}",
                             footer.note.empty() ? "" : "; ", first->line, advice);
  return footer;
}

}  // namespace cohist::io
