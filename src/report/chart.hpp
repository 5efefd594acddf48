// A histogram for a person at a terminal.
#pragma once

#include <cstddef>
#include <string>

#include "cohist/report.hpp"
#include "src/report/result.hpp"

namespace cohist::report {

struct Screen {
  std::size_t columns = 80;
  std::size_t rows = 60;
  bool colour = false;
};

/// Columns of block characters for each channel, then the tallies and statistics.
[[nodiscard]] std::string draw_chart(const Result& result, const View& view, const Screen& screen);

/// How long the counting took, and who read what part of the samples.
[[nodiscard]] std::string describe_run(const Report& report, std::uint64_t samples_counted,
                                       std::size_t sample_bytes);

/// Broken after commas and semicolons, or else between words, to fit.
[[nodiscard]] std::string wrapped(std::string_view line, std::size_t columns);

}  // namespace cohist::report
