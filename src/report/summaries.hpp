// What `cohist stats` prints.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cohist/statistics.hpp"
#include "src/io/output.hpp"

namespace cohist::report {

/// Of one channel, or of several together.
struct Summary {
  std::string name{};
  Statistics numbers{};  ///< of the samples that are not NaN
  Number mean = 0;
  double deviation = 0;
  std::uint64_t nan = 0;
  std::uint64_t ignored = 0;
  std::vector<Number> percentiles{};
};

struct Summaries {
  std::vector<Summary> channels{};
  std::optional<Summary> all{};  ///< unless there is just one channel
};

struct Group {
  std::vector<std::string> key;
  Summaries summaries;
};

struct FileSummary {
  std::string file{};  ///< empty for all files together
  bool only_counts = false;
  std::size_t channels = 1;
  Summaries whole{};

  // There may be millions of groups, so each is made as it is printed, on any thread.
  std::size_t groups = 0;
  std::function<Group(std::size_t)> group_at{};  ///< empty if the samples are not grouped
};

struct SummaryTable {
  std::span<const std::string> percents;  ///< as the user wrote them
  std::vector<std::string> key_names;
  bool as_csv;
};

/// A row for each channel of each group of each file.
void write_summary_table(io::Output& output, std::span<const FileSummary> files,
                         const SummaryTable& table);

void write_summary_json(io::Output& output, const FileSummary& whole,
                        std::span<const FileSummary> files, std::span<const std::string> percents);

}  // namespace cohist::report
