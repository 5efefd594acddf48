#include "src/io/table/parsed_rows.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>

#include "cohist/error.hpp"
#include "src/io/group_keys.hpp"
#include "src/io/text.hpp"

namespace cohist::io {
namespace {

[[noreturn]] void refuse(const Row& row, const TableColumn& column, std::string_view fault) {
  throw Error(fmt::format("line {}: {} in {} {}", row.line, quoted_text(row.fields[column.index]),
                          quoted_text(column.name), fault));
}

/// No flag tells a blank inside a cell from one between cells.
std::string_view way_to_match(const Dialect& dialect) {
  return dialect.separator == ' ' ? "put quotes around a cell that is empty or holds a blank, or "
                                    "see --comment and --skip-footer"
                                  : "see --separator, --quote, --comment and --skip-footer";
}

bool is_written_whole(const Cell& cell, std::string_view text, Notation notation) {
  return cell.value == std::floor(cell.value) && std::isfinite(cell.value) &&
         text.find_first_of(notation.decimal_mark == '.' ? ".eE" : ",eE") == std::string_view::npos;
}

}  // namespace

ParsedRows::ParsedRows(const TableLayout& layout, const ReadOptions& options)
    : layout_(layout),
      as_doubles_(options.data_type && options.data_type->type == SampleType::f64),
      is_quote_given_(options.quote.has_value()),
      groups_(options.keys.get()) {
  const std::size_t each = options.measures_columns ? std::min<std::size_t>(layout.chosen.size(), 1)
                                                    : layout.chosen.size();
  for (std::size_t first = 0; channels_.empty() || first < layout.chosen.size(); first += each)
    channels_.push_back({first, std::vector<std::vector<std::uint64_t>>(each)});
  for (const TableColumn& key : layout.keys) cells_needed_ = std::max(cells_needed_, key.index + 1);
  const auto need = [&](const TableColumn& column) {
    cells_needed_ = std::max(cells_needed_, column.index + 1);
    missing_words_.emplace_back(options.missing, column.notation);
  };
  std::ranges::for_each(layout.chosen, need);
  if (layout.weights) need(*layout.weights);
}

WantedCells ParsedRows::wanted_cells() const {
  if (layout_.is_open_ended || !layout_.alignment.empty() || cells_needed_ > layout_.columns)
    return {};
  WantedCells wanted{layout_.columns};
  for (const auto* const columns : {&layout_.chosen, &layout_.keys}) {
    for (const TableColumn& column : *columns) wanted.columns.push_back(column.index);
  }
  if (layout_.weights) wanted.columns.push_back(layout_.weights->index);
  return wanted;
}

bool ParsedRows::has_values() const {
  return std::ranges::any_of(channels_, [](const Channel& own) {
    return (own.columns.empty() ? own.missing : own.whole).count > 0;
  });
}

void ParsedRows::add(const Row& row) {
  if (row.fields.front().starts_with('#')) check_hash(row);
  if (row.is_comment) return;
  if (row.last_line != row.line && !is_quote_given_) check_quoted_lines(row);
  check_width(row);
  if (layout_.is_open_ended || !layout_.alignment.empty()) check_places(row);
  for (Channel& channel : channels_) add_to(channel, row);
  if (!layout_.keys.empty()) add_key(row);
}

void ParsedRows::add_to(Channel& channel, const Row& row) {
  bool is_whole = !channel.columns.empty();
  for (std::size_t index = channel.first_column;
       std::vector<std::uint64_t> & column : channel.columns) {
    const TableColumn& chosen = layout_.chosen[index];
    const MissingWords& missing = missing_words_[index++];
    const bool is_usual =
        is_whole && chosen.type == SampleType::f64 && !chosen.has_percent_signs && missing.empty();
    if (const std::optional value =
            is_usual ? parse_short(row.fields[chosen.index], chosen.notation.decimal_mark)
                     : std::nullopt) {
      column.push_back(std::bit_cast<std::uint64_t>(*value));
      continue;
    }
    const Cell cell = cell_in(row, chosen, missing);
    is_whole = is_whole && cell.kind != Cell::Kind::missing;
    if (is_whole) column.push_back(bits_of(cell, row, chosen));
  }
  Rows* rows = is_whole ? &channel.whole : &channel.missing;
  if (layout_.weights) {
    const Cell weight = cell_in(row, *layout_.weights, missing_words_.back());
    if (weight.kind == Cell::Kind::missing) rows = &channel.weightless;
    if (weight.kind != Cell::Kind::missing) add_weight(weight, row, rows->weights);
  }
  ++rows->count;
  if (!layout_.keys.empty()) rows->groups.push_back(static_cast<std::uint32_t>(key_ends_.size()));
  if (rows == &channel.whole) return;
  for (std::vector<std::uint64_t>& column : channel.columns) column.resize(channel.whole.count);
}

void ParsedRows::add_key(const Row& row) {
  const char quote = layout_.dialect.quote;
  for (const TableColumn& column : layout_.keys) {
    const std::string_view cell = row.fields[column.index];
    // The blanks that a last column of text may have are part of it.
    if (layout_.is_open_ended && column.index + 1 == layout_.columns &&
        row.fields.size() > layout_.columns) {
      const bool is_quoted = cell.data() > row.text.data() && cell.data()[-1] == quote;
      append_cell(keys_,
                  trimmed({cell.data() - (is_quoted ? 1 : 0), row.text.data() + row.text.size()}));
    } else if (cell.data() > row.text.data() && cell.data()[-1] == quote &&
               cell.find(quote) != std::string_view::npos) {
      append_cell(keys_, without_doubled(cell, quote));
    } else {
      append_cell(keys_, cell);
    }
  }
  key_ends_.push_back(static_cast<std::uint32_t>(keys_.size()));
}

/// Whether this line would be a row with a value, if neither # nor a lone quote meant anything.
bool ParsedRows::is_valid(std::string_view line) const {
  bool fits = false;
  const auto check = [&](const Row& row) {
    std::size_t cells = row.fields.size();
    while (cells > layout_.columns && row.fields[cells - 1].empty()) --cells;
    if (cells < cells_needed_ || (cells > layout_.columns && !layout_.is_open_ended) ||
        (cells < layout_.columns && layout_.dialect.separator == ' '))
      return;
    if (layout_.chosen.empty()) return void(fits = true);
    const std::string_view text = row.fields[layout_.chosen.front().index];
    const Cell cell = parse_cell(text, layout_.chosen.front().notation);
    fits = !text.empty() &&
           (cell.kind != Cell::Kind::word || missing_words_.front().match(text, cell));
  };
  if (for_each_row(line, {layout_.dialect.separator, layout_.dialect.quote, ""}, 1, check) != 0)
    for_each_row(line, {layout_.dialect.separator, 0, ""}, 1, check);
  return fits;
}

/// "# of dogs,5" may be a row, and "#3,9.9" one that was struck out.
void ParsedRows::check_hash(const Row& row) const {
  const std::string_view line = trimmed(row.text);
  if (layout_.dialect.comment || !line.starts_with('#')) return;
  if (row.is_comment && !is_valid(line) && !is_valid(line.substr(1))) return;
  if (!row.is_comment && is_failed_value(row.fields.front()) && !is_valid(line)) return;
  throw Error(fmt::format(
      "line {}: {} begins with #, but may be a row; --comment '#' leaves such lines out, and "
      "--comment '' reads them",
      row.line, quoted_text(line)));
}

/// Two stray quotes would swallow the rows between them.
void ParsedRows::check_quoted_lines(const Row& row) const {
  const auto may_hide_rows = [separator = layout_.dialect.separator](std::string_view cell) {
    return line_ends_in(cell) > 0 &&
           (separator == ' ' || cell.find(separator) != std::string_view::npos);
  };
  bool are_rows = layout_.columns == 1 || row.fields.size() != layout_.columns ||
                  std::ranges::any_of(row.fields, may_hide_rows);
  if (!are_rows) return;
  for_each_row(row.text, {0, 0, ""}, 1,
               [&](const Row& line) { are_rows = are_rows && is_valid(line.text); });
  if (are_rows) {
    throw Error(
        fmt::format("line {} begins a quoted cell whose lines look like rows; --quote none reads "
                    "them as rows, and --quote '\"' as one cell",
                    row.line));
  }
}

/// Where blanks both separate cells and lie inside them, the right number of cells proves nothing.
void ParsedRows::check_places(const Row& row) {
  const Alignment& alignment = layout_.alignment;
  const auto is_in_place = [&](const TableColumn& column) {
    return alignment.is_in_place(row, column.index);
  };
  if (!alignment.empty() && std::ranges::all_of(layout_.chosen, is_in_place) &&
      std::ranges::all_of(layout_.keys, is_in_place) &&
      (!layout_.weights || is_in_place(*layout_.weights)))
    return;
  bool is_shifted = !alignment.empty() && alignment.hides_blank_cell(row);
  if (!is_shifted && layout_.is_open_ended) {
    // A lost cell pulls text among the numbers, and a split one pushes a number into the text.
    const std::size_t last = layout_.last_numeric.value_or(0);
    const bool may_split = row.fields.size() > layout_.columns &&
                           std::ranges::any_of(row.fields.first(cells_needed_), is_word);
    is_shifted =
        last + 1 < row.fields.size() && ((last >= cells_needed_ && is_word(row.fields[last]) &&
                                          !is_failed_value(row.fields[last])) ||
                                         (may_split && looks_numeric(row.fields[last + 1])));
    if (may_split)
      doubts_.insert(
          "blanks are taken to be text only in its last column; quotes keep a cell together");
  }
  if (is_shifted) {
    throw Error(fmt::format(
        "line {} has a blank cell or a blank inside one, so its cells do not match the columns; {}",
        row.line, way_to_match(layout_.dialect)));
  }
}

/// A row of another width may have its cells in other columns.
void ParsedRows::check_width(const Row& row) {
  std::size_t cells = row.fields.size();
  while (cells > layout_.columns && row.fields[cells - 1].empty()) --cells;
  const bool may_end_early = cells < layout_.columns && layout_.dialect.separator != ' ';
  if (cells >= cells_needed_ && (cells == layout_.columns || may_end_early)) return;
  if (layout_.is_open_ended && cells > layout_.columns && cells >= cells_needed_) return;
  throw Error(fmt::format("line {} has {} cell{}, but the table has {} column{}; {}", row.line,
                          cells, cells == 1 ? "" : "s", layout_.columns,
                          layout_.columns == 1 ? "" : "s", way_to_match(layout_.dialect)));
}

/// A number, or missing.
Cell ParsedRows::cell_in(const Row& row, const TableColumn& column, const MissingWords& missing) {
  const std::string_view text = row.fields[column.index];
  const Cell cell = parse_cell(text, column.notation);
  if (!missing.empty() && missing.match(text, cell)) return {Cell::Kind::missing};
  if (cell.kind == Cell::Kind::ambiguous) {
    refuse(row, column, "may have decimals or thousands; give the decimal mark with --decimal");
  }
  if (cell.is_number() && cell.is_percent != column.has_percent_signs && cell.value != 0)
    refuse(row, column,
           "differs from other rows in having a percent sign, so its scale is unclear");
  if (cell.kind != Cell::Kind::word) return cell;
  refuse(
      row, column,
      decimal_mark_shown(text) != 0
          ? "has another decimal mark than the rest; give the right one with --decimal"
          : "is not a number; see --missing, --header, --skip-rows, --skip-footer and --comment");
}

std::uint64_t ParsedRows::bits_of(const Cell& cell, const Row& row,
                                  const TableColumn& column) const {
  if (column.type == SampleType::f64) {
    if (cell.kind == Cell::Kind::long_integer && !as_doubles_ && cell.exact_value() != cell.value) {
      refuse(row, column,
             "would be rounded as a double; give --dtype i64, u64, or f64 to allow that");
    }
    return std::bit_cast<std::uint64_t>(cell.value);
  }
  const Number value = cell.exact_value();
  const Number least = column.type == SampleType::i64 ? -0x1p63L : 0;
  if (value != std::floor(value) || value < least || value >= least + 0x1p64L) {
    refuse(row, column,
           "does not fit the column's 64-bit integers; give --dtype f64 to round them all");
  }
  return value < 0 ? static_cast<std::uint64_t>(static_cast<std::int64_t>(value))
                   : static_cast<std::uint64_t>(value);
}

void ParsedRows::add_weight(const Cell& cell, const Row& row, Weights& weights) const {
  const TableColumn& column = *layout_.weights;
  weights.reals.push_back(cell.value);
  if (as_doubles_ || !is_written_whole(cell, row.fields[column.index], column.notation)) return;
  const Number value = cell.exact_value();
  if (value < -0x1p63L || value >= 0x1p63L) {
    refuse(row, column,
           "does not fit a signed 64-bit integer; give --dtype f64 to sum the weights as doubles");
  }
  weights.integers.push_back(static_cast<std::int64_t>(value));
}

std::optional<Strand> ParsedRows::strand_of(const Weights& weights) const {
  if (!layout_.weights) return std::nullopt;
  if (as_doubles_ || weights.integers.size() < weights.reals.size()) {
    return Strand{weights.reals.data(), {SampleType::f64, std::endian::native}};
  }
  return Strand{weights.integers.data(), {SampleType::i64, std::endian::native}};
}

void ParsedRows::hand_to(Sink& sink) {
  const std::vector<std::uint32_t> numbers =
      key_ends_.empty() ? std::vector<std::uint32_t>() : groups_->numbers_of(keys_, key_ends_);
  const auto groups_of = [&](Rows& rows) -> std::optional<Strand> {
    if (layout_.keys.empty()) return std::nullopt;
    for (std::uint32_t& row : rows.groups) row = numbers[row];
    return Strand{rows.groups.data(), {SampleType::u32, std::endian::native}};
  };
  for (std::size_t number = 0; number < channels_.size(); ++number) {
    auto& [first, columns, whole, missing, weightless] = channels_[number];
    if (layout_.chosen.size() == 1 && !layout_.weights && layout_.keys.empty()) {
      sink.add(0, columns.front().data(), whole.count, 1);
      return sink.add_missing(missing.count);
    }
    Strands records{{}, whole.count, strand_of(whole.weights), 0, {}, number, groups_of(whole)};
    for (const std::vector<std::uint64_t>& column : columns) {
      const SampleType type = layout_.chosen[first + records.columns.size()].type;
      records.columns.push_back({column.data(), {type, std::endian::native}});
    }
    if (whole.count > 0) sink.add_records(records);
    if (missing.count > 0)
      sink.add_records(
          {{}, missing.count, strand_of(missing.weights), 0, {}, number, groups_of(missing)});
    records.count = 0;
    records.ignored = weightless.count;
    records.groups = groups_of(weightless);
    if (weightless.count > 0) sink.add_records(records);
  }
}

}  // namespace cohist::io
