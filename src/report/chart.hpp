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

/// Where bars stand in a line of text.
struct Ruler {
  std::size_t margin;
  std::size_t room;  ///< right of the margin and the frame
  std::size_t bins_each;
  std::size_t bar_width;
};

/// The rule with its ticks, and under it the labels.
[[nodiscard]] std::string draw_ruler(const Axis& axis, const Ruler& ruler);

/// "256 bins over [0, 1]"
[[nodiscard]] std::string describe_axis(const Axis& axis);

/// "1,000 samples" or "weight 12.5"
[[nodiscard]] std::string describe_total(const Histogram& histogram);
[[nodiscard]] std::string describe_tallies(const Channel& channel);

/// How long the counting took, and who read what part of the samples.
[[nodiscard]] std::string describe_run(const Report& report, std::uint64_t samples_counted,
                                       std::size_t sample_bytes);

/// Broken after commas and semicolons, or else between words, to fit.
[[nodiscard]] std::string wrapped(std::string_view line, std::size_t columns);

}  // namespace cohist::report
