#include "src/io/table/layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <ranges>
#include <tuple>
#include <vector>

#include "cohist/error.hpp"
#include "src/core/read_whole.hpp"
#include "src/io/text.hpp"

namespace cohist::io {
namespace {

constexpr std::size_t most_rows = 1000;
constexpr std::size_t least_numeric_name = 100;
constexpr std::size_t most_listed_columns = 40;

struct Line {
  std::vector<std::string> fields;
  std::uint64_t number = 0;
  bool is_comment = false;
  bool was_comment = false;

  [[nodiscard]] std::string_view at(std::size_t column) const {
    return column < fields.size() ? trimmed(fields[column]) : "";
  }
  [[nodiscard]] Cell cell(std::size_t column) const { return parse_cell(at(column), {}); }

  /// Without the empty fields at its end.
  [[nodiscard]] std::size_t filled() const {
    std::size_t count = fields.size();
    while (count > 0 && at(count - 1).empty()) --count;
    return count;
  }
};

struct Wanted {
  std::optional<std::string> name;
  std::vector<std::size_t> matches;
};

/// The table as it looks with one separator.
class Reading {
 public:
  Reading(std::string_view head, Dialect dialect, const ReadOptions& options) : dialect_(dialect) {
    for_each_row(head, dialect, 1, [&](const Row& row) {
      if (lines_.size() < most_rows)
        lines_.push_back(
            {{row.fields.begin(), row.fields.end()}, row.line, is_comment(row, dialect)});
    });
    if (lines_.empty()) throw Error("it is empty");
    study_body();
    find_header();
    for (const std::string& name : options.columns) wanted_.push_back({name, find_column(name)});
    if (options.weights) wanted_.push_back({options.weights, find_column(*options.weights)});
    found_ = std::ranges::count_if(wanted_, [](const Wanted& one) { return !one.matches.empty(); });
    if (!options.columns.empty()) return;
    std::vector<std::size_t> others = numeric_;
    if (options.weights)
      std::erase_if(others, [&](std::size_t column) {
        return wanted_.back().matches == std::vector{column};
      });
    wanted_.insert(wanted_.begin(), {std::nullopt, others});
  }

  /// The likeliest reading has the greatest.
  [[nodiscard]] auto merit() const {
    const bool splits = columns_ > 1 || dialect_.separator == 0;
    return std::tuple(splits, !numeric_.empty(), found_ > 1, is_regular_, found_,
                      header_ && lines_[*header_].filled() > (columns_ > 1 ? 1U : 0U));
  }

  [[nodiscard]] TableLayout layout(const ReadOptions& options) const {
    for (const Wanted& wanted : std::views::reverse(wanted_)) {
      if (wanted.matches.size() != 1) refuse(wanted);
    }
    TableLayout layout{dialect_, body_ == 0 ? 0 : lines_[body_ - 1].number, columns_, {}, {}};
    for (const Wanted& wanted : wanted_) {
      const std::size_t column = wanted.matches.front();
      const std::string name(name_of(column));
      layout.chosen.push_back(
          {column, name.empty() ? fmt::format("column {}", column + 1) : valid_text(name),
           notation_of(column, options), type_of(column)});
    }
    if (!options.weights) return layout;
    layout.weights = layout.chosen.back();
    layout.chosen.pop_back();
    return layout;
  }

 private:
  /// Titles are at the top, so the later rows tell the width and which columns hold numbers.
  void study_body() {
    std::vector<const Line*> later;
    for (const Line& line : std::span(lines_).subspan(lines_.size() / 2)) {
      if (!line.is_comment) later.push_back(&line);
    }
    std::map<std::size_t, std::size_t> widths;
    for (const Line* line : later) ++widths[line->fields.size()];
    std::size_t usual = 0;
    for (const auto& [width, count] : widths) {
      if (count >= usual) std::tie(columns_, usual) = std::pair(width, count);
    }
    is_regular_ = 10 * usual >= 9 * later.size();
    for (std::size_t column = 0; column < columns_; ++column) {
      const auto count = [&](auto holds) {
        return std::ranges::count_if(later,
                                     [&](const Line* line) { return holds(line->cell(column)); });
      };
      const auto numbers = count([](const Cell& cell) { return cell.is_number(); });
      if (numbers > 0 &&
          numbers >= count([](const Cell& cell) { return cell.kind == Cell::Kind::word; }))
        numeric_.push_back(column);
    }
  }

  [[nodiscard]] bool is_full(const Line& line) const {
    return !line.is_comment && line.fields.size() >= columns_ && line.filled() <= columns_;
  }

  [[nodiscard]] bool has_numbers(const Line& line) const {
    return std::ranges::any_of(numeric_,
                               [&](std::size_t column) { return line.cell(column).is_number(); });
  }

  /// Where numbers belong.
  [[nodiscard]] bool has_words(const Line& line) const {
    return std::ranges::any_of(
        numeric_, [&](std::size_t column) { return line.cell(column).kind == Cell::Kind::word; });
  }

  [[nodiscard]] bool begins_data(std::size_t index) const {
    const Line& line = lines_[index];
    if (line.is_comment || line.filled() > columns_) return false;
    // A word right under a whole header is a fault in the data, and not a second header. In a
    // single column a title looks like a header, so there the word must be a spoilt number.
    const bool may_be_data =
        columns_ > 1 || line.at(0).find_first_of("#0123456789") != std::string_view::npos;
    const bool under_header = header_ && may_be_data && lines_[*header_].filled() == columns_ &&
                              !lines_[*header_].was_comment &&
                              lines_[*header_].number + 1 == line.number && is_full(line);
    if (under_header) return true;
    if (!has_numbers(line)) return false;
    if (header_) return true;
    // Such as "Survey, 2026".
    const bool above_header = index + 1 < lines_.size() && !line.cell(0).is_number() &&
                              is_full(lines_[index + 1]) && has_words(line) &&
                              has_words(lines_[index + 1]) && !has_numbers(lines_[index + 1]);
    return !above_header && (is_full(line) || line.cell(0).is_number());
  }

  /// It is the last row with words above the data.
  void find_header() {
    for (std::size_t index = 0; index < lines_.size() && !begins_data(index); ++index) {
      Line& line = lines_[index];
      uncomment(line);
      if (is_full(line) && !has_numbers(line) &&
          (has_words(line) || (numeric_.empty() && !header_)))
        header_ = index;
      const bool is_title = !is_full(line) || (columns_ > 2 && line.filled() == 1);
      if (header_ == index || (!header_ && is_title)) body_ = index + 1;
    }
  }

  /// numpy.savetxt writes its header as a comment.
  void uncomment(Line& line) const {
    if (!line.is_comment || header_) return;
    Line bare{line.fields, line.number};
    bare.fields.front().erase(0, 1);
    if (dialect_.separator == ' ') bare.fields.erase(bare.fields.begin());
    bare.was_comment = true;
    if (bare.filled() == columns_ && !has_numbers(bare)) line = bare;
  }

  [[nodiscard]] std::vector<std::size_t> find_column(const std::string& wanted) {
    std::size_t number = 0;
    const bool is_number = core::read_whole(wanted, number);
    if (is_number && number >= 1 && number <= columns_) return {number - 1};
    std::vector<std::size_t> matches;
    if (header_) matches = columns_named(lines_[*header_], trimmed(wanted));
    // The first name shows where the header is, even among rows that seemed titles or data.
    std::size_t searched = header_is_sure_ ? 0 : lines_.size();
    // But a number may just be a value, so only a year or the like in the first row is a name.
    if (is_number) searched = number < least_numeric_name ? 0 : std::min(searched, body_ + 1);
    if (is_number && header_ && lines_[*header_].filled() > 1) searched = 0;
    for (std::size_t index = 0; index < searched && matches.empty(); ++index) {
      const Line& line = lines_[index];
      if (line.is_comment || line.fields.size() < columns_) continue;
      matches = columns_named(line, trimmed(wanted));
      if (matches.empty()) continue;
      header_ = index;
      body_ = index + 1;
      columns_ = line.fields.size();
    }
    header_is_sure_ = header_is_sure_ || !matches.empty();
    return matches;
  }

  /// Letter case counts only where names differ in nothing else.
  [[nodiscard]] static std::vector<std::size_t> columns_named(const Line& line,
                                                              std::string_view name) {
    std::vector<std::size_t> exact;
    std::vector<std::size_t> alike;
    for (std::size_t column = 0; column < line.fields.size(); ++column) {
      if (line.at(column) == name) exact.push_back(column);
      if (same_in_any_case(line.at(column), name)) alike.push_back(column);
    }
    return exact.empty() ? alike : exact;
  }

  [[nodiscard]] std::string_view name_of(std::size_t column) const {
    return header_ ? lines_[*header_].at(column) : "";
  }

  [[nodiscard]] Notation notation_of(std::size_t column, const ReadOptions& options) const {
    if (options.decimal_mark) return {*options.decimal_mark, true};
    std::vector<std::size_t> witnesses{column};
    witnesses.insert(witnesses.end(), numeric_.begin(), numeric_.end());
    for (const std::size_t witness : witnesses) {
      for (const Line& line : std::span(lines_).subspan(body_)) {
        if (const char mark = decimal_mark_shown(line.at(witness)))
          return {mark, witness == column};
      }
    }
    return {dialect_.separator == ';' ? ',' : '.'};
  }

  /// Doubles, unless all are integers and a double would round one.
  [[nodiscard]] SampleType type_of(std::size_t column) const {
    SampleType type = SampleType::f64;
    for (const Line& line : std::span(lines_).subspan(body_)) {
      const Cell cell = line.cell(column);
      if (cell.kind == Cell::Kind::real && cell.value != std::floor(cell.value))
        return SampleType::f64;
      if (cell.kind != Cell::Kind::long_integer || type == SampleType::u64) continue;
      type = cell.value > 0 && cell.magnitude >> 63 != 0 ? SampleType::u64 : SampleType::i64;
    }
    return type;
  }

  [[noreturn]] void refuse(const Wanted& wanted) const {
    std::vector<std::string> names;
    for (std::size_t column = 0; column < std::min(columns_, most_listed_columns); ++column) {
      const std::string_view shown =
          header_ ? name_of(column) : lines_[std::min(body_, lines_.size() - 1)].at(column);
      names.push_back(fmt::format("{} {}{}", column + 1, quoted_text(shown),
                                  std::ranges::count(numeric_, column) > 0 ? "" : " (no numbers)"));
    }
    std::string fault =
        wanted.matches.empty() ? "no column holds numbers" : "several columns hold numbers";
    if (wanted.matches.empty() && !numeric_.empty()) fault = "only the weights are numbers";
    if (wanted.name)
      fault = fmt::format("{} {}",
                          wanted.matches.empty() ? "it has no column" : "several columns are named",
                          quoted_text(*wanted.name));
    const bool may_be_decimals = !header_ && columns_ == 2 && dialect_.separator == ',';
    throw Error(fmt::format("{}; choose with --column from {}{}{}{}", fault,
                            header_ ? "" : "those that begin ", fmt::join(names, ", "),
                            columns_ > most_listed_columns ? " and more" : "",
                            may_be_decimals ? "; or add --decimal , if it is one column" : ""));
  }

  Dialect dialect_;
  std::vector<Line> lines_;
  std::size_t columns_ = 0;
  bool is_regular_ = false;
  std::vector<std::size_t> numeric_;
  std::optional<std::size_t> header_;
  std::size_t body_ = 0;        // the first of the lines that is data
  std::vector<Wanted> wanted_;  // the weights last
  std::ptrdiff_t found_ = 0;
  bool header_is_sure_ = false;
};

}  // namespace

TableLayout find_layout(std::string_view head, bool is_all, const ReadOptions& options) {
  const char newline =
      head.find('\n') == std::string_view::npos && head.find('\r') != std::string_view::npos ? '\r'
                                                                                             : '\n';
  if (!is_all) head = head.substr(0, head.rfind(newline) + 1);
  if (head.empty() && !is_all)
    throw Error("its first line is over 1 MiB long; put the values in a column");
  // Commas are also decimal marks, so the others come first.
  std::string separators{'\t', ';', '|', ',', ' ', '\0'};
  if (options.decimal_mark == ',' && head.find('"') == std::string_view::npos)
    std::erase(separators, ',');
  if (options.separator) separators = {*options.separator};
  std::optional<Reading> best;
  for (const char separator : separators) {
    if (separator != 0 && !options.separator && head.find(separator) == std::string_view::npos)
      continue;
    Reading reading(head, {separator, newline}, options);
    if (!best || reading.merit() > best->merit()) best = std::move(reading);
  }
  return best->layout(options);
}

}  // namespace cohist::io
