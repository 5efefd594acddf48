// The mean and percentiles of some samples.
#pragma once

#include <array>
#include <cmath>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cohist/histogram.hpp"

namespace cohist::report {

/// What a measure is known to lie in. An end is infinite where it is beyond the bins.
struct Interval {
  [[nodiscard]] bool is_exact() const { return low == high || std::isnan(low); }

  Number low = NAN;
  Number high = NAN;
};

struct Measures {
  [[nodiscard]] bool are_exact() const;

  Interval mean;
  std::vector<Interval> percentiles;
  bool mean_is_of_bins = false;  ///< it leaves out the underflow and the overflow
};

/// Those under a chart, in the order in which they are printed.
inline constexpr std::array chart_percents{50.0, 5.0, 25.0, 75.0, 95.0};

/// From the counts alone. Percentiles interpolate as NumPy's do, with an integer weight as so many
/// samples. There are none if no bin has a sample, or a sum is negative or not finite.
[[nodiscard]] std::optional<Measures> measures_in(
    const Histogram& histogram, bool integers, std::span<const double> percents = chart_percents);

/// "mean 12.5, median 12, 5% 1 to 2, ...", for the chart's percents.
[[nodiscard]] std::string describe(const Measures& measures);

}  // namespace cohist::report
