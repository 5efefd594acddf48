#include "src/io/table/head.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>
#include <tuple>
#include <utility>

#include "src/core/read_whole.hpp"
#include "src/io/text.hpp"

namespace cohist::io {
namespace {

constexpr std::size_t most_rows = 1000;
constexpr std::size_t most_rows_of_units = 3;

// A smaller number after --column is taken for a position, and never for a name.
constexpr std::size_t least_numeric_name = 100;

constexpr std::string_view name_prefix = "name:";
constexpr std::string_view position_prefix = "position:";

bool is_number(const Cell& cell) {
  return cell.is_number();
}
bool holds_word(const Cell& cell) {
  return cell.kind == Cell::Kind::word;
}
bool is_fraction(const Cell& cell) {
  return cell.is_number() && cell.value != std::floor(cell.value);
}

bool is_year(const Cell& cell) {
  return cell.is_number() && !is_fraction(cell) && cell.value >= 1900 && cell.value <= 2100;
}

bool has_decimals(std::string_view text) {
  return text.find_first_of(".,") != std::string_view::npos;
}

/// Letter case counts only where names differ in nothing else.
std::vector<std::size_t> columns_named(const HeadRow& row, std::string_view name) {
  std::vector<std::size_t> exact;
  std::vector<std::size_t> alike;
  for (std::size_t column = 0; column < row.fields.size(); ++column) {
    if (row.at(column) == name) exact.push_back(column);
    if (same_in_any_case(row.at(column), name)) alike.push_back(column);
  }
  if (alike.empty() && name.starts_with(name_prefix))
    return columns_named(row, name.substr(name_prefix.size()));
  return exact.empty() ? alike : exact;
}

/// Whether its cells count up by one from that column on, as years or pandas' default names do.
bool counts_up(const HeadRow& row, std::size_t first) {
  for (std::size_t column = first; column < row.fields.size(); ++column) {
    const Cell cell = row.cell(column);
    if (!cell.is_number() ||
        cell.value != row.cell(first).value + static_cast<double>(column - first))
      return false;
  }
  return true;
}

}  // namespace

std::size_t HeadRow::filled() const {
  std::size_t count = fields.size();
  while (count > 0 && at(count - 1).empty()) --count;
  return count;
}

TableHead::TableHead(std::string_view text, bool is_all, Dialect tried, const ReadOptions& options)
    : dialect(std::move(tried)) {
  read_rows(text, options);
  if (is_all)
    rows_.resize(rows_.size() -
                 std::min<std::size_t>(options.skip_footer.value_or(0), rows_.size() / 2));
  if (rows_.empty()) return;
  const bool has_given_header = options.header.value_or(0) > 0;
  const std::size_t skipped = (has_given_header ? 1 : 0) + options.skip_rows.value_or(0);
  find_shape(std::span(rows_).subspan(std::min(skipped, rows_.size() - 1)));
  if (has_given_header) {
    set_header(0);
  } else if (!options.header) {
    find_header(options);
  }
  if (header && !options.skip_rows) skip_units(options.group_by);
  for (std::uint64_t left = options.skip_rows.value_or(0); left > 0 && body_ < rows_.size();
       ++body_)
    left -= rows_[body_].is_comment ? 0U : 1U;
  if (dialect.separator == ' ') find_alignment();
  if (!header) return;
  for (const std::string& name : options.columns) doubt_place(*header, name);
  if (options.weights) doubt_place(*header, *options.weights);
  for (const std::string& name : options.group_by) doubt_place(*header, name);
  const auto is_name = [this](const std::string& name) {
    return !columns_named(*header, trimmed(name)).empty();
  };
  if (numeric.empty() && !options.header && !options.group_by.empty() &&
      std::ranges::none_of(options.group_by, is_name)) {
    doubt = fmt::format("line {0} may hold names or values; give --header {0} or --header none",
                        header->line);
  }
}

/// Comments above the data are kept, since one may be the header.
void TableHead::read_rows(std::string_view text, const ReadOptions& options) {
  std::size_t wanted = most_rows + options.skip_rows.value_or(0);
  const MissingWords missing(options.missing, {});
  for_each_row(text, dialect, 1, [&](const Row& row) {
    if (wanted == 0 || row.line < options.header.value_or(0)) return;
    // However long a preamble is, it must leave room for the data.
    const auto is_remark = [](const auto& one) {
      return one.is_comment || one.text.front() == '#';
    };
    wanted -= is_remark(row) ? 0U : 1U;
    if (is_remark(row) && rows_.size() > most_rows && is_remark(rows_.back())) rows_.pop_back();
    HeadRow& kept =
        rows_.emplace_back(HeadRow{{}, row.line, row.last_line, row.text, row.is_comment});
    for (const std::string_view field : row.fields) {
      const bool is_missing = !missing.empty() && missing.match(field, parse_cell(field, {}));
      kept.fields.push_back(is_missing ? "NA" : without_doubled(field, dialect.quote));
    }
  });
}

void TableHead::find_shape(std::span<const HeadRow> rows) {
  std::vector<const HeadRow*> later;
  for (const HeadRow& row : rows) {
    if (!row.is_comment) later.push_back(&row);
  }
  // Titles are above the first row with a number, or begin with #. Notes are below the last.
  const auto holds_number = [](const HeadRow* row) {
    return row->text.front() != '#' && std::ranges::any_of(row->fields, looks_numeric);
  };
  if (std::ranges::any_of(later, holds_number)) {
    later.erase(later.begin(), std::ranges::find_if(later, holds_number));
    while (!holds_number(later.back())) later.pop_back();
  }
  later.erase(later.begin(), later.begin() + std::ssize(later) / 2 - (later.size() == 2 ? 1 : 0));
  std::map<std::size_t, std::size_t> widths;
  for (const HeadRow* row : later) ++widths[row->fields.size()];
  std::size_t usual = 0;
  for (const auto& [cells, count] : widths) {
    if (count >= usual) std::tie(width, usual) = std::pair(cells, count);
  }
  const auto count = [&](std::size_t column, bool (*holds)(const Cell&)) {
    return std::ranges::count_if(later,
                                 [&](const HeadRow* row) { return holds(row->cell(column)); });
  };
  const std::size_t least = widths.empty() ? 0 : widths.begin()->first;
  is_open_ended = dialect.separator == ' ' && least > 1 &&
                  count(least - 1, holds_word) == std::ssize(later) &&
                  count(width - 1, is_number) <= std::ssize(later) / 2;
  if (is_open_ended) width = least;
  is_regular = is_open_ended || 10 * usual >= 9 * later.size();
  for (std::size_t column = 0; column < width; ++column) {
    if (count(column, is_number) >= std::max<std::ptrdiff_t>(count(column, holds_word), 1))
      numeric.push_back(column);
  }
}

void TableHead::find_header(const ReadOptions& options) {
  guess_header();
  if (!options.columns.empty() || options.weights) {
    find_header_by_name(
        trimmed(options.columns.empty() ? options.weights.value_or("") : options.columns.front()));
  } else if (!options.group_by.empty()) {
    find_header_by_name(trimmed(options.group_by.front()));
  }
  if (header) return doubt_titles(*header);
  take_back_data();
  if (!options.skip_rows) doubt_first_row();
}

void TableHead::guess_header() {
  std::optional<std::size_t> names;
  const HeadRow& first = rows_.front();
  if (first.at(0).empty() && first.at(1) == "0" && counts_up(first, 1))
    return set_header(0);  // as pandas writes
  for (std::size_t index = 0; index < rows_.size() && !begins_data(index, names); ++index) {
    // numpy.savetxt writes its header as a comment.
    const bool is_named = names && rows_[*names].filled() <= width;
    const HeadRow row = is_named ? rows_[index] : uncommented(rows_[index]);
    const bool may_be_names = is_full(row) && (!rows_[index].is_comment || row.filled() == width);
    if (may_be_names && !has_numbers(row) && (has_names(row) || (numeric.empty() && !names)))
      names = index;
    const bool is_title =
        rows_[index].is_comment || !is_full(row) || (width > 2 && row.filled() == 1);
    if (!names && is_title) body_ = index + 1;
  }
  if (names) set_header(*names);
}

bool TableHead::begins_data(std::size_t index, std::optional<std::size_t> names) const {
  const HeadRow& row = rows_[index];
  if (row.is_comment || (row.filled() > width && !is_open_ended)) return false;
  // A word right under a whole header is not a second header. In a single column a title looks
  // like a header, so there the word must be a spoilt number.
  const bool may_be_data =
      width > 1 || row.at(0).find_first_of("#0123456789") != std::string_view::npos;
  if (names && may_be_data && is_full(row)) {
    const HeadRow& before = rows_[*names];
    if (before.filled() == width && before.text.front() != '#' && before.last_line + 1 == row.line)
      return true;
  }
  if (!has_numbers(row)) return is_full(row) && has_words(row) && !has_names(row);
  if (names) return true;
  // Such as "Survey, 2026".
  const bool above_header = index + 1 < rows_.size() && !row.cell(0).is_number() &&
                            is_full(rows_[index + 1]) && !is_like_data(row) &&
                            has_names(rows_[index + 1]) && !has_numbers(rows_[index + 1]);
  return !above_header && (is_full(row) || row.cell(0).is_number());
}

/// The name shows where the header is, even among rows that seemed titles or data.
void TableHead::find_header_by_name(std::string_view name) {
  if (!find_column(name).empty()) {
    is_header_named_ = header && !columns_named(*header, name).empty();
    return;
  }
  std::size_t searched =
      name.starts_with(name_prefix) ? std::min(rows_.size(), body_ + 1) : rows_.size();
  if (std::size_t number = 0; core::read_whole(name, number)) {
    // A number may just be a value, so only a year or the like in the first row is a name.
    if (number < least_numeric_name || (header && header->filled() > 1)) return;
    searched = std::min(searched, body_ + 1);
  }
  for (std::size_t index = 0; index < searched; ++index) {
    const HeadRow& row = rows_[index];
    const bool is_wide = row.fields.size() + 1 >= width || is_open_ended;
    if (row.is_comment || !is_wide || columns_named(row, name).empty()) continue;
    is_header_named_ = true;
    return set_header(index);
  }
}

void TableHead::set_header(std::size_t index) {
  HeadRow names = uncommented(rows_[index]);
  body_ = index + 1;
  has_row_names = false;
  // pandas leaves blanks over its index.
  const bool is_over_index =
      !body().empty() && names.text.find_first_not_of(' ') > body().front().at(0).size() &&
      !body().front().text.starts_with(' ') && names.fields.size() + 1 == width;
  const bool ends_in_text = is_open_ended && !is_over_index &&
                            names.text.front() != dialect.quote &&
                            (numeric.empty() || numeric.back() + 1 < names.fields.size());
  if (names.fields.size() + 1 == width && !ends_in_text && !body().empty() &&
      body().front().filled() == width) {
    names.fields.insert(names.fields.begin(), "");
    has_row_names = true;
  }
  if (ends_in_text) width = std::min(width, names.fields.size());
  if (!is_open_ended) width = std::max(width, names.fields.size());
  header = std::move(names);
}

/// One word among numbers is more likely a fault in the data, unless it is alone or in brackets.
/// A key may be any word.
void TableHead::skip_units(std::span<const std::string> keys) {
  const auto is_units = [&](HeadRow row) {
    for (const std::string& key : keys) {
      for (const std::size_t column : find_column(key)) {
        if (column < row.fields.size()) row.fields[column].clear();
      }
    }
    const std::size_t words = count_in_numeric(row, holds_word);
    const auto empty = static_cast<std::size_t>(std::ranges::count(row.fields, ""));
    const bool has_brackets = std::ranges::any_of(numeric, [&](std::size_t column) {
      const std::string_view text = row.at(column);  // accountants write -1.5 as (1.5)
      return text.find_first_of("([") == 0 && !is_failed_value(text);
    });
    return !row.is_comment && !has_numbers(row) && (has_names(row) || has_brackets) &&
           (words > 1 || has_brackets ||
            (words == 1 && empty > 0 && empty + 1 == row.fields.size()));
  };
  const auto units =
      static_cast<std::size_t>(std::ranges::find_if_not(body(), is_units) - body().begin());
  if (units == 0 || units > most_rows_of_units) return;
  notes.insert(fmt::format(
      "words under its header are left out as units; --skip-rows {} confirms that", units));
  rows_of_units = units;
  body_ += units;
}

/// Without a header, a first row with a cell too many or too few is a fault, and no title.
void TableHead::take_back_data() {
  for (std::size_t index = body_; index-- > 0;) {
    const HeadRow& row = rows_[index];
    if (is_like_data(row) && (!row.is_comment || (row.fields.size() == width && !is_numeric(0))))
      body_ = index;
  }
}

/// Numbers may be names too.
void TableHead::doubt_first_row() {
  if (body().size() < 2 || !has_numbers(body()[0]) || body()[0].is_comment) return;
  const HeadRow& first = body()[0];
  if (count_in_numeric(first, is_fraction) > 0 || first.filled() != width) return;
  const auto rest = body().subspan(1);
  const auto is_written_otherwise = [&](std::size_t column) {
    return rest.size() > 1 && !has_decimals(first.at(column)) &&
           std::ranges::all_of(rest, [&](const HeadRow& row) {
             return !row.cell(column).is_number() || has_decimals(row.at(column));
           });
  };
  const bool stands_out = std::ranges::all_of(numeric, is_written_otherwise);
  const bool is_alone = std::ranges::none_of(
      rest, [&](const HeadRow& row) { return has_names(row) || has_numeric_names(row); });
  const bool are_distinct = numeric.size() > 1 && first.at(numeric[0]) != first.at(numeric[1]);
  const std::string advice = fmt::format("give --header {} or --header none", first.line);
  if ((is_alone && has_names(first)) || (stands_out && are_distinct) ||
      (has_numeric_names(first) && (stands_out || (is_alone && width > 1)))) {
    doubt = fmt::format("line {} may hold names or values; {}", first.line, advice);
  } else if (are_distinct && count_in_numeric(rest.front(), is_fraction) > 0) {
    notes.insert(fmt::format("line {} is counted, but may hold names; {}", first.line, advice));
  }
}

void TableHead::doubt_titles(const HeadRow& names) {
  std::uint64_t next_line = names.line;  // of the rows that reach down to the header
  for (const HeadRow& row : std::views::reverse(above())) {
    if (row.line >= names.line) continue;
    const bool adjoins = row.last_line + 1 == next_line;
    if (adjoins) next_line = row.line;
    if (row.is_comment || row.fields.size() != width) continue;
    const bool is_data = is_like_data(row);
    if (is_data && adjoins) {
      doubt = fmt::format(
          "line {} looks like data, but lies above the names; --header {} leaves it out", row.line,
          names.line);
    } else if (is_data || (width == 1 && adjoins && !is_header_named_)) {
      notes.insert(fmt::format(
          "rows above line {0} are left out as titles; --header {0} confirms that", names.line));
    }
  }
}

/// A blank inside a name or a cell would put names over the wrong columns.
void TableHead::doubt_place(const HeadRow& names, std::string_view name) {
  const std::vector<std::size_t> columns = columns_named(names, trimmed(name));
  if (body().empty() || columns.empty() || columns != find_column(name)) return;
  const HeadRow& first = body().front();
  // R quotes its row names, and pandas leaves blanks over them. Else any cell may be the extra one.
  const bool is_indented = dialect.separator == ' ' && names.text.front() == ' ';
  const bool is_short =
      has_row_names && !is_indented &&
      (first.text.front() != dialect.quote || names.text.front() != dialect.quote);
  bool is_shifted = false;
  if (columns.front() < width && !alignment.empty() && names.text.front() != '#' &&
      (is_padded(names.text) || names.text.front() == ' ')) {
    for_each_row(names.text, dialect, 1, [&](const Row& row) {
      const std::size_t cell = columns.front() - (has_row_names ? 1 : 0);
      is_shifted = cell < row.fields.size() && alignment.is_elsewhere(row, cell, columns.front());
    });
  }
  if (is_short || is_shifted) {
    doubt = fmt::format(
        "the names on line {} do not match its columns one for one; give --column a position{}",
        names.line,
        dialect.separator == ' ' ? ", or put quotes around each cell with a blank" : "");
  } else if (has_row_names && !is_indented) {
    notes.insert(
        "its header is one name short, so its first column is taken for row names, as by R; "
        "--column also takes a position");
  }
}

void TableHead::find_alignment() {
  std::vector<std::string_view> lines;
  for (const HeadRow& row : body()) {
    if (!row.is_comment && std::ranges::any_of(row.fields, looks_numeric))
      lines.push_back(row.text);
  }
  if (lines.empty()) return;
  // Names show a column that is always blank, but need not be aligned with the rest.
  if (header) {
    lines.push_back(header->text);
    alignment = Alignment(lines, width, is_open_ended);
    if (!alignment.empty() && (is_padded(header->text) || !alignment.is_blank(lines.front(), 0)))
      return;
    lines.pop_back();
  }
  alignment = Alignment(lines, width, is_open_ended);
}

std::vector<std::size_t> TableHead::find_column(std::string_view wanted) const {
  auto columns = header ? columns_named(*header, trimmed(wanted)) : std::vector<std::size_t>();
  if (columns.empty() && wanted.starts_with(position_prefix))
    wanted.remove_prefix(position_prefix.size());
  if (std::size_t number = 0; core::read_whole(wanted, number) && number >= 1 && number <= width &&
                              std::ranges::count(columns, number - 1) == 0)
    columns.push_back(number - 1);
  return columns;
}

HeadRow TableHead::uncommented(const HeadRow& row) const {
  HeadRow bare = row;
  if (!std::exchange(bare.is_comment, false)) return bare;
  bare.fields.front().erase(0, dialect.comment.value_or("#").size());
  if (dialect.separator == ' ' && bare.fields.front().empty())
    bare.fields.erase(bare.fields.begin());
  return bare;
}

bool TableHead::is_numeric(std::size_t column) const {
  return std::ranges::binary_search(numeric, column);
}

bool TableHead::is_full(const HeadRow& row) const {
  return !row.is_comment && row.fields.size() >= width && (row.filled() <= width || is_open_ended);
}

std::size_t TableHead::count_in_numeric(const HeadRow& row, bool (*holds)(const Cell&)) const {
  return static_cast<std::size_t>(
      std::ranges::count_if(numeric, [&](std::size_t column) { return holds(row.cell(column)); }));
}

bool TableHead::has_numbers(const HeadRow& row) const {
  return count_in_numeric(row, is_number) > 0;
}

bool TableHead::has_words(const HeadRow& row) const {
  return count_in_numeric(row, holds_word) > 0;
}

/// Words above the numbers, other than values that went wrong, such as <0.5 or a lone 12kg.
bool TableHead::has_names(const HeadRow& row) const {
  return std::ranges::any_of(numeric, [&](std::size_t column) {
    const std::string_view text = row.at(column);
    const bool has_unit = numeric.size() == 1 && text.find_first_of("0123456789") == 0 &&
                          !is_date(text) &&
                          !is_year(parse_cell(text.substr(0, text.find(' ')), {}));
    return is_word(text) && !is_failed_value(text) && !has_unit;
  });
}

/// Years, or the 0, 1, 2 of pandas.
bool TableHead::has_numeric_names(const HeadRow& row) const {
  return count_in_numeric(row, is_year) == numeric.size() ||
         (row.at(0) == "0" && counts_up(row, 0) && !has_decimals(row.fields.back()));
}

/// Whether it has numbers where the data has, counted from either end. The year in "Survey, 2026"
/// is none, unless the data has years too.
bool TableHead::is_like_data(const HeadRow& row) const {
  const auto fits = [&](std::size_t shift) {
    bool has_value = false;
    for (const std::size_t column : numeric) {
      const Cell cell = row.cell(column + shift);
      if (holds_word(cell)) return false;
      const Cell usual = rows_[std::min((rows_.size() + body_) / 2, rows_.size() - 1)].cell(column);
      has_value = has_value || (cell.is_number() && (!is_year(cell) || is_year(usual)));
    }
    return has_value;
  };
  if (fits(0)) return true;
  if (row.filled() <= width) return false;
  const bool has_numbers_enough =
      row.cell(0).is_number() && !is_year(row.cell(0)) &&
      std::ranges::count_if(row.fields, looks_numeric) >= std::ssize(numeric);
  return has_numbers_enough || fits(row.filled() - width);
}

}  // namespace cohist::io
