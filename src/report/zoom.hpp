#pragma once

#include "cohist/histogram.hpp"

namespace cohist::report {

/// Of a histogram of one axis and one row, the bins that reach into the range. The others join the
/// underflow and the overflow. Throws Error if no bin does, or a sum would not fit.
[[nodiscard]] Histogram zoomed(const Histogram& histogram, Number lo, Number hi);

}  // namespace cohist::report
