#include "src/report/summaries.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <mutex>

#include "src/core/number_text.hpp"
#include "src/core/sample_values.hpp"
#include "src/io/text.hpp"
#include "src/report/formats.hpp"
#include "src/report/result.hpp"
#include "support/slices.hpp"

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
  cells.reserve(6 + summary.percentiles.size());
  for (const Number value : {numbers.min, numbers.max, summary.mean, Number{summary.deviation}})
    cells.push_back(cell_of(value, summary.deviation, as_csv));
  for (const Number value : summary.percentiles)
    cells.push_back(cell_of(value, summary.deviation, as_csv));
  return cells;
}

/// On a terminal. fmt knows which letters take two columns, and tells through its padding.
std::size_t columns_taken_by(std::string_view text) {
  if (std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; })) return text.size();
  return 2 * text.size() - fmt::formatted_size("{:{}}", text, text.size());
}

/// Calls take(text_of(index)) in order, while all cores work out the texts that follow.
template <class TextOf, class Take>
void for_each_text(std::size_t count, const TextOf& text_of, const Take& take) {
  constexpr std::size_t together = 1 << 16;
  for (std::size_t first = 0; first < count; first += together) {
    Cells texts(std::min(together, count - first));
    support::for_each_slice(texts.size(), 512, [&](support::Range slice) {
      for (std::size_t index = slice.begin; index < slice.end; ++index)
        texts[index] = text_of(first + index);
    });
    std::ranges::for_each(texts, take);
  }
}

/// Each line has its cells between tabs. The first `names` stand to the left, and the numbers to
/// the right.
void write_aligned(io::Output& output, const Cells& lines, std::size_t names) {
  const auto for_each_cell = [](std::string_view text, const auto& visit) {
    for (std::size_t column = 0, begin = 0, end = 0; end < text.size(); ++end) {
      if (text[end] != '\t' && text[end] != '\n') continue;
      visit(column, text.substr(begin, end - begin), text[end] == '\n');
      column = text[end] == '\n' ? 0 : column + 1;
      begin = end + 1;
    }
  };
  std::vector<std::size_t> widths(
      static_cast<std::size_t>(std::ranges::count(lines.front(), '\t')) + 1);
  std::mutex mutex;
  support::for_each_slice(lines.size(), 4096, [&, none = widths](support::Range slice) {
    std::vector own = none;
    for (const std::string& line : std::span(lines).subspan(slice.begin, slice.size())) {
      for_each_cell(line, [&](std::size_t column, std::string_view cell, bool) {
        own[column] = std::max(own[column], columns_taken_by(cell));
      });
    }
    const std::lock_guard lock(mutex);
    std::ranges::transform(own, widths, widths.begin(), std::ranges::max);
  });
  const auto padded = [&](std::size_t index) {
    std::string text;
    for_each_cell(lines[index], [&](std::size_t column, std::string_view cell, bool is_last) {
      const std::size_t blanks = widths[column] - columns_taken_by(cell);
      text.append(column < names ? 0 : blanks, ' ')
          .append(cell)
          .append(column < names ? blanks : 0, ' ')
          .append(is_last ? "\n" : "  ");
    });
    return text;
  };
  for_each_text(lines.size(), padded, [&](const std::string& text) { output.write(text); });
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

std::string members_of(const Summaries& summaries, std::span<const std::string> percents) {
  if (!summaries.all) return members_of(summaries.channels.front(), percents);
  Cells channels;
  for (const Summary& channel : summaries.channels) {
    channels.push_back(fmt::format(R"( {{"name": {}, {}}})", io::json_text(channel.name),
                                   members_of(channel, percents)));
  }
  return fmt::format("{},\n \"channels\": [\n{}]", members_of(*summaries.all, percents),
                     fmt::join(channels, ",\n"));
}

void write_members(io::Output& output, const FileSummary& file,
                   std::span<const std::string> percents) {
  output.write(members_of(file.whole, percents));
  if (!file.group_at) return;
  output.write(",\n \"groups\": [");
  const auto object_at = [&](std::size_t index) {
    Group group = file.group_at(index);
    std::ranges::transform(group.key, group.key.begin(), io::json_text);
    return fmt::format("{}\n {{\"group\": [{}], {}}}", index > 0 ? "," : "",
                       fmt::join(group.key, ", "), members_of(group.summaries, percents));
  };
  for_each_text(file.groups, object_at, [&](const std::string& text) { output.write(text); });
  output.write("]");
}

/// Which cells the lines of a table have.
struct LineForm {
  bool as_csv;
  bool names_files;
  bool names_channels;
  bool only_counts;

  [[nodiscard]] std::string line(const std::string& file, Cells names, const std::string& channel,
                                 const Cells& numbers) const {
    for (std::string& key : names)
      key = key.empty() && !as_csv ? empty_key_title : io::escaped_text(key);
    if (names_files) names.insert(names.begin(), file);
    if (names_channels) names.push_back(channel);
    for (std::string& name : names)
      name = as_csv ? csv_text(io::valid_text(name)) : io::valid_text(name);
    names.insert(names.end(), numbers.begin(), only_counts ? numbers.begin() + 1 : numbers.end());
    return fmt::format("{}\n", fmt::join(names, as_csv ? "," : "\t"));
  }
};

}  // namespace

void write_summary_table(io::Output& output, std::span<const FileSummary> files,
                         const SummaryTable& table) {
  const LineForm form{.as_csv = table.as_csv,
                      .names_files = !files.front().file.empty(),
                      .names_channels = std::ranges::any_of(
                          files, [](const FileSummary& one) { return one.channels > 1; }),
                      .only_counts = std::ranges::all_of(files, &FileSummary::only_counts)};
  Cells lines;
  const auto take = [&](std::string text) {
    table.as_csv ? output.write(text) : lines.push_back(std::move(text));
  };
  Cells header{"samples", "nan", "min", "max", "mean", "std"};
  for (const std::string& percent : table.percents) header.push_back(percent + "%");
  take(form.line("file", table.key_names, "channel", header));
  for (const FileSummary& file : files) {
    const auto lines_at = [&](std::size_t index) {
      const Group group = file.group_at ? file.group_at(index) : Group{{}, file.whole};
      std::string text;
      for (const Summary& channel : group.summaries.channels)
        text += form.line(file.file, group.key, channel.name, cells_of(channel, table.as_csv));
      return text;
    };
    for_each_text(file.group_at ? file.groups : 1, lines_at, take);
  }
  if (!table.as_csv)
    write_aligned(
        output, lines,
        table.key_names.size() + (form.names_files ? 1 : 0) + (form.names_channels ? 1 : 0));
}

void write_summary_json(io::Output& output, const FileSummary& whole,
                        std::span<const FileSummary> files, std::span<const std::string> percents) {
  output.write("{");
  write_members(output, whole, percents);
  for (const FileSummary& file : files) {
    output.write(fmt::format(R"({} {{"file": {}, )",
                             &file == files.data() ? ",\n \"files\": [\n" : ",\n",
                             io::json_text(file.file)));
    write_members(output, file, percents);
    output.write("}");
  }
  output.write(files.empty() ? "}\n" : "]}\n");
}

}  // namespace cohist::report
