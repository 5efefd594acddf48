#pragma once

#include <span>
#include <vector>

#include "src/cli/count_input.hpp"
#include "src/query/runner.hpp"
#include "src/report/summaries.hpp"

namespace cohist::cli {

enum class SummariesOf : std::uint8_t { channels, all, both };

/// The statistics and percentiles of each channel, and after those of all channels together.
[[nodiscard]] std::vector<report::Summary> summarise(CountInput& input,
                                                     std::span<const double> percents,
                                                     SummariesOf wanted, query::Runner& runner);

}  // namespace cohist::cli
