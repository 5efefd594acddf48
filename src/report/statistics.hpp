#pragma once

#include <string>

#include "cohist/histogram.hpp"

namespace cohist::report {

/// "mean 12.5, median 12, percentiles ...", from the counts alone. A figure is marked with ~ unless
/// the bins that it rests on hold one value each. Percentiles interpolate as NumPy's do, with an
/// integer weight as so many samples. It is empty if a sum is negative or not finite.
[[nodiscard]] std::string describe_distribution(const Histogram& histogram, bool integers);

}  // namespace cohist::report
