#pragma once

#include "src/query/selection.hpp"

namespace cohist::engine {

/// The quantiles of values in memory. Short rows are selected from directly, and all else goes
/// through a Selection. Returns the number of groups with no value to rank.
std::uint64_t find_quantiles(Passes& passes, const GroupedValues& input, const QuantileRule& rule,
                             const TakeQuantile& take);

}  // namespace cohist::engine
