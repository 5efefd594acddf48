// What `cohist stats` prints.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "cohist/statistics.hpp"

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

struct FileSummary {
  std::string file;  ///< empty for all files together
  std::vector<Summary> channels;
  Summary all;
};

// `percents` are as the user wrote them.

/// A row for each channel of each file, in columns or as CSV.
[[nodiscard]] std::string summary_table(std::span<const FileSummary> files,
                                        std::span<const std::string> percents, bool as_csv);

[[nodiscard]] std::string summary_json(const FileSummary& whole, std::span<const FileSummary> files,
                                       std::span<const std::string> percents);

}  // namespace cohist::report
