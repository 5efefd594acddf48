#pragma once

#include <span>
#include <vector>

#include "src/cli/groups.hpp"
#include "src/report/summaries.hpp"

namespace cohist::cli {

enum class SummariesOf : std::uint8_t { nothing, channels, all, both };

/// The statistics and percentiles of each channel, and of all channels together.
struct SummaryWish {
  std::span<const double> percents;
  SummariesOf whole;
  SummariesOf each_group = SummariesOf::nothing;
  std::shared_ptr<const Groups> groups{};
};

[[nodiscard]] report::FileSummary summarise(CountInput& input, const SummaryWish& wish,
                                            query::Runner& runner);

}  // namespace cohist::cli
