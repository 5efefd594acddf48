#include "src/io/table/layout.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <ranges>
#include <tuple>
#include <utility>

#include "cohist/error.hpp"
#include "src/io/table/head.hpp"
#include "src/io/text.hpp"

namespace cohist::io {
namespace {

constexpr std::size_t most_listed_columns = 40;

struct Wanted {
  std::optional<std::string> name;
  std::vector<std::size_t> matches;
};

/// A column for each axis, and then the weights.
std::vector<Wanted> wanted_in(const TableHead& head, const ReadOptions& options) {
  std::vector<Wanted> wanted;
  if (options.columns.empty()) wanted.push_back({std::nullopt, head.numeric});
  for (const std::string& name : options.columns) wanted.push_back({name, head.find_column(name)});
  if (!options.weights) return wanted;
  wanted.push_back({options.weights, head.find_column(*options.weights)});
  if (options.columns.empty() && wanted.back().matches.size() == 1)
    std::erase(wanted.front().matches, wanted.back().matches.front());
  return wanted;
}

/// The likeliest separator has the greatest.
auto merit_of(const TableHead& head, const ReadOptions& options) {
  const auto found = std::ranges::count_if(
      wanted_in(head, options), [](const Wanted& one) { return one.name && !one.matches.empty(); });
  const bool splits = head.width > 1 || (head.width == 1 && head.dialect.separator == 0);
  return std::tuple(splits, !head.numeric.empty(), found > 1, head.is_regular, found,
                    head.header && head.header->filled() > (head.width > 1 ? 1U : 0U));
}

Notation notation_of(const TableHead& head, std::size_t column, const ReadOptions& options) {
  if (options.decimal_mark) return {*options.decimal_mark, true};
  std::vector<std::size_t> witnesses{column};
  witnesses.insert(witnesses.end(), head.numeric.begin(), head.numeric.end());
  for (const std::size_t witness : witnesses) {
    for (const HeadRow& row : head.body()) {
      if (const char mark = decimal_mark_shown(row.at(witness)); mark != 0 && !row.is_comment)
        return {mark, witness == column};
    }
  }
  return {head.dialect.separator == ';' ? ',' : '.'};
}

/// Doubles, unless all are integers and a double would round one.
SampleType type_of(const TableHead& head, std::size_t column) {
  SampleType type = SampleType::f64;
  for (const HeadRow& row : head.body()) {
    const Cell cell = row.cell(column);
    if (cell.kind == Cell::Kind::real && cell.value != std::floor(cell.value))
      return SampleType::f64;
    if (cell.kind != Cell::Kind::long_integer || type == SampleType::u64) continue;
    type = cell.value > 0 && cell.magnitude >> 63 != 0 ? SampleType::u64 : SampleType::i64;
  }
  return type;
}

TableColumn column_of(const TableHead& head, std::size_t column, const ReadOptions& options) {
  const std::string_view name = head.header ? head.header->at(column) : "";
  return {column, name.empty() ? fmt::format("column {}", column + 1) : valid_text(name),
          notation_of(head, column, options), type_of(head, column),
          std::ranges::any_of(head.body(),
                              [&](const HeadRow& row) { return row.cell(column).is_percent; })};
}

[[noreturn]] void refuse(const TableHead& head, const Wanted& wanted) {
  const HeadRow& shown = head.header           ? *head.header
                         : head.body().empty() ? head.above().back()
                                               : head.body().front();
  std::vector<std::string> names;
  names.reserve(most_listed_columns);
  for (std::size_t column = 0; column < std::min(head.width, most_listed_columns); ++column) {
    names.push_back(fmt::format("{} {}{}", column + 1, quoted_text(shown.at(column)),
                                head.is_numeric(column) ? "" : " (no numbers)"));
  }
  std::string fault =
      wanted.matches.empty() ? "no column holds numbers" : "several columns hold numbers";
  if (wanted.matches.empty() && !head.numeric.empty()) fault = "only the weights are numbers";
  if (wanted.name)
    fault = fmt::format("{} {}",
                        wanted.matches.empty() ? "it has no column" : "several columns are named",
                        quoted_text(*wanted.name));
  const bool may_be_decimals = !head.header && head.width == 2 && head.dialect.separator == ',';
  const bool is_utf8 = std::ranges::all_of(shown.fields, [](const std::string& field) {
    return field.find('\0') == std::string::npos && decoded(field, "UTF-8");
  });
  throw Error(fmt::format(
      "{}; choose with --column from {}{}{}{}{}", fault, head.header ? "" : "those that begin ",
      fmt::join(names, ", "), head.width > most_listed_columns ? " and more" : "",
      may_be_decimals ? "; or add --decimal , if it is one column" : "",
      is_utf8 ? "" : "; it is not UTF-8, so name its --encoding, such as cp1252"));
}

TableLayout layout_of(const TableHead& head, const ReadOptions& options) {
  const std::vector<Wanted> all_wanted = wanted_in(head, options);
  for (const Wanted& wanted : std::views::reverse(all_wanted)) {
    if (wanted.matches.size() != 1) refuse(head, wanted);
  }
  TableLayout layout{head.dialect, head.above().empty() ? 0 : head.above().back().last_line,
                     head.width,   head.is_open_ended,
                     {},           {},
                     head.notes};
  for (const Wanted& wanted : all_wanted)
    layout.chosen.push_back(column_of(head, wanted.matches.front(), options));
  for (const HeadRow& row : head.above()) {
    const bool is_title = !row.is_comment && (!head.header || row.line < head.header->line);
    if (!is_title || options.skip_rows || row.fields.size() != head.width ||
        !row.cell(layout.chosen.front().index).is_number())
      continue;
    layout.notes.insert(
        "rows with numbers above its header are left out as titles; --header says which line has "
        "the names");
  }
  if (!options.weights) return layout;
  layout.weights = layout.chosen.back();
  layout.chosen.pop_back();
  return layout;
}

}  // namespace

TableLayout find_layout(std::string_view text, bool is_all, const ReadOptions& options) {
  if (!is_all) text = text.substr(0, text.find_last_of("\r\n") + 1);
  if (text.empty() && !is_all)
    throw Error("its first line is over 1 MiB long; put the values in a column");
  // Commas are also decimal marks, so the others come first.
  std::string separators{'\t', ';', '|', ',', ' ', '\0'};
  if (options.decimal_mark == ',' && text.find('"') == std::string_view::npos)
    std::erase(separators, ',');
  if (options.separator) separators = {*options.separator};
  std::optional<TableHead> best;
  for (const char separator : separators) {
    if (separator != 0 && !options.separator && text.find(separator) == std::string_view::npos)
      continue;
    TableHead head(text, is_all, {separator, options.quote, options.comment}, options);
    if (head.width > 0 && (!best || merit_of(head, options) > merit_of(*best, options)))
      best = std::move(head);
  }
  if (options.header > 0U && (!best || !best->header || best->header->line != options.header))
    throw Error(fmt::format("no row begins on line {}, which --header names", *options.header));
  if (!best)
    throw Error(
        "it is empty, or has only comments or a quote that is never closed; see --comment and "
        "--quote");
  return layout_of(*best, options);
}

}  // namespace cohist::io
