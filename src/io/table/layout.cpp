#include "src/io/table/layout.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>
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

std::vector<Wanted> keys_in(const TableHead& head, const ReadOptions& options) {
  std::vector<Wanted> keys;
  keys.reserve(options.group_by.size());
  for (const std::string& name : options.group_by) keys.push_back({name, head.find_column(name)});
  return keys;
}

/// Those that are neither weights nor keys.
std::vector<std::size_t> spare_numbers_in(const TableHead& head, const ReadOptions& options) {
  std::vector<std::size_t> columns = head.numeric;
  std::vector<Wanted> others = keys_in(head, options);
  if (options.weights) others.push_back({options.weights, head.find_column(*options.weights)});
  for (const Wanted& other : others) {
    if (other.matches.size() == 1) std::erase(columns, other.matches.front());
  }
  return columns;
}

/// A column for each axis or channel, and then the weights.
std::vector<Wanted> wanted_in(const TableHead& head, const ReadOptions& options) {
  std::vector<Wanted> wanted;
  if (options.columns.empty()) {
    wanted.push_back({std::nullopt, spare_numbers_in(head, options)});
    if (options.measures_columns && !options.group_by.empty() && wanted.front().matches.size() != 1)
      return {};
  }
  for (const std::string& name : options.columns) wanted.push_back({name, head.find_column(name)});
  if (options.weights) wanted.push_back({options.weights, head.find_column(*options.weights)});
  return wanted;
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

constexpr std::string_view dates = "dates or times";

/// Such as "dates or times, such as '2026-03-01'", if the column has words and no number.
std::optional<std::string> words_in(const TableHead& head, std::size_t column) {
  std::string_view word;
  for (const HeadRow& row : head.body()) {
    if (row.is_comment) continue;
    if (row.cell(column).is_number()) return std::nullopt;
    if (word.empty() && is_word(row.at(column))) word = row.at(column);
  }
  if (word.empty() || is_failed_value(word)) return std::nullopt;
  return fmt::format("{}, such as {}", is_date(word) ? dates : "text", quoted_text(word));
}

std::string fault_of(const TableHead& head, const Wanted& wanted) {
  if (wanted.matches.size() == 1) {
    const std::size_t column = wanted.matches.front();
    const auto words = words_in(head, column);
    if (!words) return "";
    return fmt::format("column {} holds {}, and only numbers can be counted",
                       quoted_text(wanted.name.value_or("")), *words);
  }
  if (wanted.name && !wanted.matches.empty() &&
      *wanted.name == std::to_string(wanted.matches.back() + 1)) {
    return fmt::format("{0} is both a name and a position, so write name:{0} or position:{0}",
                       *wanted.name);
  }
  if (wanted.name) {
    return fmt::format("{} {}",
                       wanted.matches.empty() ? "it has no column" : "several columns are named",
                       quoted_text(*wanted.name));
  }
  if (!wanted.matches.empty()) return "several columns hold numbers";
  if (!head.numeric.empty()) return "only the weights or the groups are numbers";
  const auto words = words_in(head, 0);
  return "no column holds numbers" + (words ? ", and the first holds " + *words : "");
}

[[noreturn]] void refuse(const TableHead& head, std::string_view fault,
                         std::string_view flag = "--column") {
  const HeadRow& shown = head.header           ? *head.header
                         : head.body().empty() ? head.above().back()
                                               : head.body().front();
  std::vector<std::string> names;
  names.reserve(most_listed_columns);
  for (std::size_t column = 0; column < std::min(head.width, most_listed_columns); ++column) {
    names.push_back(fmt::format("{} {}{}", column + 1, quoted_text(shown.at(column)),
                                head.is_numeric(column) ? "" : " (no numbers)"));
  }
  const bool may_be_decimals = !head.header && head.width == 2 && head.dialect.separator == ',';
  const bool is_decoded = std::ranges::all_of(shown.fields, [](const std::string& field) {
    return field.find('\0') == std::string::npos && is_utf8(field);
  });
  throw Error(fmt::format(
      "{}; choose with {} from {}{}{}{}{}{}", fault, flag, head.header ? "" : "those that begin ",
      fmt::join(names, ", "), head.width > most_listed_columns ? " and more" : "",
      may_be_decimals ? "; or add --decimal , if it is one column" : "",
      is_decoded ? "" : "; it is not UTF-8, so name its --encoding, such as cp1252",
      fault.find(dates) == std::string_view::npos
          ? ""
          : "; for seconds since 1970, in Python, try: "
            "cohist.histogram(pandas.to_datetime(pandas.read_csv(FILE)[NAME]).dropna().dt.as_unit('"
            "s').astype('int64'))"));
}

bool has_empty_column(const TableHead& head) {
  const auto is_empty = [&](std::size_t column) {
    return std::ranges::all_of(head.body(), [&](const HeadRow& row) {
      return row.is_comment || row.cell(column).kind == Cell::Kind::missing;
    });
  };
  return std::ranges::any_of(std::views::iota(std::size_t{0}, head.width), is_empty);
}

TableLayout layout_of(const TableHead& head, const ReadOptions& options) {
  // Under the wrong name, a column would be blamed for its neighbour's cells.
  if (head.has_row_names && !head.doubt.empty()) throw Error(head.doubt);
  const std::vector<Wanted> all_wanted = wanted_in(head, options);
  for (const Wanted& key : keys_in(head, options)) {
    if (key.matches.size() != 1) refuse(head, fault_of(head, key), "--group-by");
  }
  for (const Wanted& wanted : std::views::reverse(all_wanted)) {
    if (const std::string fault = fault_of(head, wanted); !fault.empty()) refuse(head, fault);
  }
  if (!head.doubt.empty()) throw Error(head.doubt);
  TableLayout layout{head.dialect, head.above().empty() ? 0 : head.above().back().last_line,
                     head.width,   head.is_open_ended,
                     {},           {},
                     head.notes,   head.alignment};
  if (!head.numeric.empty()) layout.last_numeric = head.numeric.back();
  layout.rows_of_units = head.rows_of_units;
  for (const Wanted& wanted : all_wanted)
    layout.chosen.push_back(column_of(head, wanted.matches.front(), options));
  for (const Wanted& key : keys_in(head, options))
    layout.keys.push_back(column_of(head, key.matches.front(), options));
  if (!layout.chosen.empty()) {
    layout.lead = layout.chosen.front();
  } else if (const std::vector spare = spare_numbers_in(head, options); !spare.empty()) {
    layout.lead = column_of(head, spare.front(), options);
    layout.notes.insert(
        "several columns hold numbers, so its rows are only counted; --column names one to "
        "measure");
  } else if (has_empty_column(head)) {
    layout.notes.insert(
        "its first rows have no number to measure, so rows are only counted; --column names a "
        "column that has some later");
  }
  if (!options.weights) return layout;
  layout.weights = layout.chosen.back();
  layout.chosen.pop_back();
  return layout;
}

/// Whether all rows of numbers have words that hold another separator, as "5;2" does in "1,5;2,5".
/// The name of a single column counts too, since "a,b" above "1,5" is two names.
bool leaves_separators(const TableHead& head) {
  if (head.width == 1 && head.header) {
    const std::string_view name = head.header->text;
    const std::size_t comma = name.find(',');
    if (comma != std::string_view::npos && !name.substr(comma).starts_with(", ") &&
        name.front() != head.dialect.quote)
      return true;
  }
  return std::ranges::all_of(head.body(), [](const HeadRow& row) {
    return row.is_comment || std::ranges::any_of(row.fields, [](const std::string& field) {
             return field.find_first_of("\t;|,") != std::string::npos && is_word(field);
           });
  });
}

/// Whether each row has a number such as 1,5, which a comma would cut in two.
bool has_decimal_commas(const TableHead& head) {
  const auto has_one = [](const HeadRow& row) {
    return row.is_comment || std::ranges::any_of(row.fields, [](const std::string& field) {
             return field.find(',') < field.size() - 1 && looks_numeric(field);
           });
  };
  return !head.body().empty() && std::ranges::all_of(head.body(), has_one);
}

/// How far the header speaks for the separator. "Depth, m" is as likely one name as two.
int weight_of_header(const TableHead& head) {
  if (!head.header || head.has_row_names) return 0;
  if (head.width > 1) return head.header->filled() > 1 ? 2 : 0;
  return head.header->text.find(", ") == std::string_view::npos ? 1 : 2;
}

/// The head as it reads with one separator.
struct Reading {
  TableHead head;
  std::vector<double> numbers{};  ///< in the wanted columns
  std::vector<std::string> keys{};
  bool fits = true;  ///< every row has the width, and no word in those columns
  std::array<std::ptrdiff_t, 12> merit{};  ///< the weightiest evidence first
};

void read_column(Reading& reading, std::size_t column, const ReadOptions& options) {
  const TableHead& head = reading.head;
  const Notation notation = notation_of(head, column, options);
  std::uint64_t next_line = head.body().empty() ? 0 : head.body().front().line;
  bool may_be_notes = false;
  for (const HeadRow& row : head.body()) {
    may_be_notes = may_be_notes || row.line > next_line;
    next_line = row.last_line + 1;
    const Cell cell = parse_cell(row.at(column), notation);
    if (row.is_comment || (may_be_notes && !cell.is_number())) continue;
    if (cell.is_number()) reading.numbers.push_back(cell.value);
    if (cell.kind == Cell::Kind::word || !head.is_full(row)) reading.fits = false;
  }
}

Reading reading_of(TableHead tried, const ReadOptions& options) {
  Reading reading{std::move(tried)};
  const TableHead& head = reading.head;
  std::ptrdiff_t found = 0;
  std::ptrdiff_t named = 0;
  const auto is_there = [&](const Wanted& wanted) {
    reading.fits = reading.fits && !wanted.matches.empty();
    if (wanted.matches.empty() || !wanted.name) return !wanted.matches.empty();
    ++found;
    named += looks_numeric(wanted.name->substr(wanted.name->find(':') + 1)) ? 0 : 1;
    return true;
  };
  for (const Wanted& wanted : wanted_in(head, options)) {
    if (is_there(wanted)) read_column(reading, wanted.matches.front(), options);
  }
  for (const Wanted& key : keys_in(head, options)) {
    for (const HeadRow& row : is_there(key) ? head.body() : std::span<const HeadRow>())
      reading.keys.emplace_back(row.at(key.matches.front()));
  }
  // Blanks in a name alone, as in "water depth", separate nothing.
  const bool splits_only_names =
      head.dialect.separator == ' ' && !head.body().empty() &&
      std::ranges::all_of(head.body(), [](const HeadRow& row) { return row.fields.size() == 1; });
  const bool splits = (head.width > 1 && !splits_only_names) || head.dialect.separator == 0;
  reading.fits = reading.fits && splits;
  const auto one_if = [](bool holds) { return holds ? 1 : 0; };
  reading.merit = {
      one_if(splits), one_if(!head.numeric.empty()), head.is_regular || named > 1 ? named : 0,
      one_if(!leaves_separators(head)), one_if(head.is_regular), named, found,
      one_if(weight_of_header(head) > 1),
      // What one separator shows to be data is no header under another.
      head.above().empty() ? 0 : -static_cast<std::ptrdiff_t>(head.above().back().last_line),
      weight_of_header(head), one_if(reading.fits),
      one_if(head.dialect.separator == ' ' && head.numeric.size() == head.width &&
             has_decimal_commas(head))};
  return reading;
}

std::string flag_for(const Reading& reading) {
  const char separator = reading.head.dialect.separator;
  if (separator == 0) return "as one column (--separator tab)";
  const std::string name = separator == ' '    ? "space"
                           : separator == '\t' ? "tab"
                                               : fmt::format("'{}'", separator);
  return fmt::format("as {} columns (--separator {})", reading.head.width, name);
}

bool rivals(const Reading& other, const Reading& best) {
  const char separator = best.head.dialect.separator;
  const bool has_other_keys =
      other.keys != best.keys && !other.keys.empty() && other.numbers == best.numbers;
  if ((other.numbers == best.numbers || other.numbers.empty()) && !has_other_keys) return false;
  if (other.head.dialect.separator == ' ') {
    // Tabs are blanks too, so runs of blanks always fit where tabs do.
    if (separator == '\t') return false;
    // Blanks inside text can keep the true layout from fitting.
    if (separator == ',' && !best.head.header && other.head.width > 1 &&
        has_decimal_commas(other.head))
      return true;
  }
  return other.merit == best.merit || (other.fits && !best.fits);
}

/// The likeliest, unless another that fits is as likely, or fits where that one does not.
const TableHead& choose(const std::vector<Reading>& readings, const ReadOptions& options) {
  const Reading& best = *std::ranges::max_element(readings, {}, &Reading::merit);
  const auto is_settled = [](const Wanted& wanted) { return wanted.matches.size() == 1; };
  if (!std::ranges::all_of(wanted_in(best.head, options), is_settled)) return best.head;
  for (const Reading& other : readings) {
    if (rivals(other, best)) {
      throw Error(fmt::format("it can be read {} or {}, and the numbers differ; give one of these",
                              flag_for(best), flag_for(other)));
    }
  }
  return best.head;
}

}  // namespace

TableLayout find_layout(std::string_view text, bool is_all, const ReadOptions& options) {
  if (!is_all) text = text.substr(0, text.find_last_of("\r\n") + 1);
  if (text.empty() && !is_all)
    throw Error(
        "its first line is over 1 MiB long, and a table is read by columns, not along a line");
  // Commas are also decimal marks, so the others come first.
  std::string separators{'\t', ';', '|', ',', ' ', '\0'};
  if (options.decimal_mark == ',' && text.find('"') == std::string_view::npos)
    std::erase(separators, ',');
  if (options.separator) separators = {*options.separator};
  std::vector<Reading> readings;
  for (const char separator : separators) {
    if (separator != 0 && !options.separator && text.find(separator) == std::string_view::npos)
      continue;
    TableHead head(text, is_all, {separator, options.quote.value_or('"'), options.comment},
                   options);
    if (head.width > 0) readings.push_back(reading_of(std::move(head), options));
  }
  const TableHead* best = readings.empty() ? nullptr : &choose(readings, options);
  if (options.header > 0U &&
      (best == nullptr || !best->header || best->header->line != options.header))
    throw Error(fmt::format("no row begins on line {}, which --header names", *options.header));
  if (best == nullptr)
    throw Error(
        "it is empty, or has only comments or a quote that is never closed; see --comment and "
        "--quote");
  return layout_of(*best, options);
}

}  // namespace cohist::io
