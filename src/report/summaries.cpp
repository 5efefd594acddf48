#include "src/report/summaries.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <future>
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

constexpr std::size_t groups_in_text = 256;

/// A person gets seven digits of a fraction, or more where the samples differ only in later ones.
void append_number(std::string& text, Number value, double deviation, bool as_csv) {
  if (std::isnan(value)) {
    text += as_csv ? "" : "-";
  } else if (as_csv || core::is_whole(value) || std::isinf(value)) {
    core::append_exact_text(text, value);
  } else {
    const double finer = std::log10(std::abs(static_cast<double>(value)) / deviation) + 4;
    text += fmt::format("{:.{}g}", static_cast<double>(value),
                        std::isfinite(finer) ? std::clamp(static_cast<int>(finer), 7, 16) : 7);
  }
}

/// On a terminal. fmt knows which letters take two columns, and tells through its padding.
std::size_t columns_taken_by(std::string_view text) {
  if (std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; })) return text.size();
  return 2 * text.size() - fmt::formatted_size("{:{}}", text, text.size());
}

/// Has all cores call append(text, index), `together` indices to a text, and calls take(text) in
/// order while they work out the texts that follow.
template <class Append, class Take>
void for_each_text(std::size_t count, std::size_t together, const Append& append,
                   const Take& take) {
  constexpr std::size_t most_texts = 128;
  std::future<void> taking;
  for (std::size_t first = 0; first < count; first += most_texts * together) {
    Cells texts(std::min(most_texts, support::divide_up(count - first, together)));
    support::for_each_slice(texts.size(), 1, [&](support::Range slice) {
      for (std::size_t own = slice.begin; own < slice.end; ++own) {
        std::string text;
        const std::size_t begin = first + own * together;
        for (std::size_t index = begin; index < std::min(begin + together, count); ++index)
          append(text, index);
        texts[own] = std::move(text);
      }
    });
    if (taking.valid()) taking.get();
    const bool is_last = count - first <= most_texts * together;
    taking =
        std::async(is_last ? std::launch::deferred : std::launch::async | std::launch::deferred,
                   [&take, ready = std::move(texts)]() mutable {
                     for (std::string& text : ready) take(std::move(text));
                   });
  }
  if (taking.valid()) taking.get();
}

/// The texts are lines with their cells between tabs, and the first is the header. The first
/// `names` cells stand to the left, and the numbers to the right.
void write_aligned(io::Output& output, const Cells& texts, std::size_t names) {
  const auto for_each_cell = [](std::string_view text, const auto& visit) {
    for (std::size_t column = 0, begin = 0, end = 0; end < text.size(); ++end) {
      if (text[end] != '\t' && text[end] != '\n') continue;
      visit(column, text.substr(begin, end - begin), text[end] == '\n');
      column = text[end] == '\n' ? 0 : column + 1;
      begin = end + 1;
    }
  };
  std::vector<std::size_t> widths(
      static_cast<std::size_t>(std::ranges::count(texts.front(), '\t')) + 1);
  std::mutex mutex;
  support::for_each_slice(texts.size(), 16, [&, none = widths](support::Range slice) {
    std::vector own = none;
    for (const std::string& text : std::span(texts).subspan(slice.begin, slice.size())) {
      for_each_cell(text, [&](std::size_t column, std::string_view cell, bool) {
        own[column] = std::max(own[column], columns_taken_by(cell));
      });
    }
    const std::lock_guard lock(mutex);
    std::ranges::transform(own, widths, widths.begin(), std::ranges::max);
  });
  const auto pad = [&](std::string& text, std::size_t index) {
    for_each_cell(texts[index], [&](std::size_t column, std::string_view cell, bool is_last) {
      const std::size_t blanks = widths[column] - columns_taken_by(cell);
      text.append(column < names ? 0 : blanks, ' ')
          .append(cell)
          .append(column < names ? blanks : 0, ' ')
          .append(is_last ? "\n" : "  ");
    });
  };
  for_each_text(texts.size(), 1, pad, [&](const std::string& text) { output.write(text); });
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
  const auto append_group = [&](std::string& text, std::size_t index) {
    Group group = file.group_at(index);
    std::ranges::transform(group.key, group.key.begin(), io::json_text);
    text += fmt::format("{}\n {{\"group\": [{}], {}}}", index > 0 ? "," : "",
                        fmt::join(group.key, ", "), members_of(group.summaries, percents));
  };
  for_each_text(file.groups, groups_in_text, append_group,
                [&](const std::string& text) { output.write(text); });
  output.write("]");
}

/// Which cells the lines of a table have.
struct LineForm {
  bool as_csv;
  bool names_files;
  bool names_channels;
  bool only_counts;

  [[nodiscard]] char separator() const { return as_csv ? ',' : '\t'; }

  /// The cells that begin a line, each with its separator.
  void append_names(std::string& text, const std::string& file, const Cells& keys,
                    const std::string& channel) const {
    const auto append = [&](const std::string& name) {
      text.append(as_csv ? csv_text(name) : name) += separator();
    };
    if (names_files) append(io::valid_text(file));
    for (const std::string& key : keys) {
      const std::string name = io::valid_text(io::escaped_text(key));
      append(as_csv ? name : title_of_key(name));
    }
    if (names_channels) append(io::valid_text(channel));
  }

  [[nodiscard]] std::string header(const SummaryTable& table) const {
    Cells titles{"samples", "nan", "min", "max", "mean", "std"};
    for (const std::string& percent : table.percents) titles.push_back(percent + "%");
    titles.resize(only_counts ? 1 : titles.size());
    std::string text;
    append_names(text, "file", table.key_names, "channel");
    for (const std::string& title : titles) text.append(title) += separator();
    text.back() = '\n';
    return text;
  }

  /// The cells that end a line.
  void append_numbers(std::string& text, const Summary& summary) const {
    const auto append = [&](Number value) {
      append_number(text, value, summary.deviation, as_csv);
      text += separator();
    };
    const Statistics& numbers = summary.numbers;
    append(numbers.count + summary.nan);
    if (!only_counts) {
      std::ranges::for_each(std::array<Number, 5>{static_cast<Number>(summary.nan), numbers.min,
                                                  numbers.max, summary.mean, summary.deviation},
                            append);
      std::ranges::for_each(summary.percentiles, append);
    }
    text.back() = '\n';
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
  Cells texts;
  const auto take = [&](std::string text) {
    table.as_csv ? output.write(text) : texts.push_back(std::move(text));
  };
  take(form.header(table));
  for (const FileSummary& file : files) {
    const auto append_group = [&](std::string& text, std::size_t index) {
      const Group group = file.group_at ? file.group_at(index) : Group{{}, file.whole};
      for (const Summary& channel : group.summaries.channels) {
        form.append_names(text, file.file, group.key, channel.name);
        form.append_numbers(text, channel);
      }
    };
    for_each_text(file.group_at ? file.groups : 1, groups_in_text, append_group, take);
  }
  if (!table.as_csv)
    write_aligned(
        output, texts,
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
