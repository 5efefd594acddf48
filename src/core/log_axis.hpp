#pragma once

#include "cohist/axis.hpp"

namespace cohist::core {

/// Edges with a constant ratio. Throws InvalidArgument unless the range is positive.
[[nodiscard]] Axis logarithmic_axis(std::uint64_t bins, Number lo, Number hi);

}  // namespace cohist::core
