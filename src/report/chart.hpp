// A histogram for a person at a terminal.
#pragma once

#include <cstddef>
#include <string>

#include "cohist/histogram.hpp"
#include "cohist/report.hpp"

namespace cohist::report {

/// Columns of block characters in at most `width` characters, then the tallies.
[[nodiscard]] std::string draw_chart(const Histogram& histogram, std::size_t width);

/// How long the run took, and who read what part of the samples.
[[nodiscard]] std::string describe_run(const Report& report, std::uint64_t samples_counted,
                                       std::size_t sample_bytes);

}  // namespace cohist::report
