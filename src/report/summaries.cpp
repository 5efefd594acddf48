#include "src/report/summaries.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "src/core/number_text.hpp"
#include "src/core/sample_values.hpp"
#include "src/io/text.hpp"
#include "src/report/formats.hpp"

namespace cohist::report {
namespace {

using Cells = std::vector<std::string>;

/// A person gets seven digits of a fraction, or more where the samples differ only in later ones.
std::string cell_of(Number value, double deviation, bool as_csv) {
  if (std::isnan(value)) return as_csv ? "" : "-";
  if (as_csv || core::is_whole(value) || std::isinf(value)) return core::exact_text(value);
  const double finer = std::log10(std::abs(static_cast<double>(value)) / deviation) + 4;
  return fmt::format("{:.{}g}", static_cast<double>(value),
                     std::isfinite(finer) ? std::clamp(static_cast<int>(finer), 7, 16) : 7);
}

Cells cells_of(const Summary& summary, bool as_csv) {
  const Statistics& numbers = summary.numbers;
  Cells cells{std::to_string(numbers.count + summary.nan), std::to_string(summary.nan)};
  for (const Number value : {numbers.min, numbers.max, summary.mean, Number{summary.deviation}})
    cells.push_back(cell_of(value, summary.deviation, as_csv));
  for (const Number value : summary.percentiles)
    cells.push_back(cell_of(value, summary.deviation, as_csv));
  return cells;
}

std::size_t letters_in(std::string_view text) {
  return static_cast<std::size_t>(
      std::ranges::count_if(text, [](char byte) { return (byte & 0xc0) != 0x80; }));
}

/// The first `names` columns stand to the left, and the numbers to the right.
std::string aligned(const std::vector<Cells>& rows, std::size_t names) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const Cells& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], letters_in(row[column]));
  }
  std::string text;
  for (const Cells& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      const std::string blanks(widths[column] - letters_in(row[column]), ' ');
      text.append(column > 0 ? "  " : "")
          .append(column < names ? row[column] + blanks : blanks + row[column]);
    }
    text += '\n';
  }
  return text;
}

std::string json_of(Number value) {
  return json_number(value, core::exact_text(value));
}

std::string members_of(const Summary& summary, std::span<const std::string> percents) {
  const Statistics& numbers = summary.numbers;
  Cells percentiles;
  for (std::size_t index = 0; const Number own : summary.percentiles)
    percentiles.push_back(fmt::format("{}: {}", io::json_text(percents[index++]), json_of(own)));
  return fmt::format(
      R"("samples": {}, "nan": {}, "ignored": {}, "min": {}, "max": {}, "mean": {}, "std": {},)"
      "\n \"percentiles\": {{{}}}",
      numbers.count + summary.nan, summary.nan, summary.ignored, json_of(numbers.min),
      json_of(numbers.max), json_of(summary.mean), json_of(summary.deviation),
      fmt::join(percentiles, ", "));
}

std::string members_of(const FileSummary& file, std::span<const std::string> percents) {
  if (file.channels.size() == 1) return members_of(file.all, percents);
  Cells channels;
  for (const Summary& channel : file.channels) {
    channels.push_back(fmt::format(R"( {{"name": {}, {}}})", io::json_text(channel.name),
                                   members_of(channel, percents)));
  }
  return fmt::format("{},\n \"channels\": [\n{}]", members_of(file.all, percents),
                     fmt::join(channels, ",\n"));
}

}  // namespace

std::string summary_table(std::span<const FileSummary> files, std::span<const std::string> percents,
                          bool as_csv) {
  const bool names_files = !files.front().file.empty();
  const bool names_channels =
      std::ranges::any_of(files, [](const FileSummary& one) { return one.channels.size() > 1; });
  const auto row_of = [&](const std::string& file, const std::string& channel, Cells cells) {
    const auto name = [&](const std::string& text) {
      return as_csv ? csv_text(io::valid_text(text)) : io::valid_text(text);
    };
    if (names_channels) cells.insert(cells.begin(), name(channel));
    if (names_files) cells.insert(cells.begin(), name(file));
    return cells;
  };
  Cells header{"samples", "nan", "min", "max", "mean", "std"};
  for (const std::string& percent : percents) header.push_back(percent + "%");
  std::vector<Cells> rows{row_of("file", "channel", header)};
  for (const FileSummary& file : files) {
    for (const Summary& channel : file.channels)
      rows.push_back(row_of(file.file, channel.name, cells_of(channel, as_csv)));
  }
  if (!as_csv) return aligned(rows, rows.front().size() - header.size());
  std::string text;
  for (const Cells& row : rows) text += fmt::format("{}\n", fmt::join(row, ","));
  return text;
}

std::string summary_json(const FileSummary& whole, std::span<const FileSummary> files,
                         std::span<const std::string> percents) {
  if (files.empty()) return fmt::format("{{{}}}\n", members_of(whole, percents));
  Cells each;
  for (const FileSummary& file : files)
    each.push_back(fmt::format(R"( {{"file": {}, {}}})", io::json_text(file.file),
                               members_of(file, percents)));
  return fmt::format("{{{},\n \"files\": [\n{}]}}\n", members_of(whole, percents),
                     fmt::join(each, ",\n"));
}

}  // namespace cohist::report
