// Samples whose range is unknown take two passes: one for the extent and one to count. Integers of
// 8 or 16 bits can do with one, which counts each value. The extent and any histogram follow from
// that.
#pragma once

#include "src/engine/plan/plan.hpp"

namespace cohist::engine {

/// Whether that one pass is the quicker way to count a column, with no weights or batch.
[[nodiscard]] bool pays_by_value(const Array& column, const Options& options);

/// Has a bin for each value of the type.
[[nodiscard]] Axis axis_of_values(SampleType type);

// These take a histogram on that axis.

[[nodiscard]] Extent extent_of_values(const Histogram& by_value, SampleType type);

/// What counting the same samples on `axis` would have given.
[[nodiscard]] Histogram regroup(const Histogram& by_value, SampleType type, const Axis& axis);

}  // namespace cohist::engine
