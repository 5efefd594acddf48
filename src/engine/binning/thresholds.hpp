// Edges, which are exact numbers, as keys of one sample type.
#pragma once

#include <cstdint>
#include <vector>

#include "cohist/axis.hpp"
#include "support/worklist/chunk_list.hpp"

namespace cohist::engine {

/// For the edges of some `bins`, the first key that is past the bin below it. Edges that no sample
/// of the type can reach are left out, so the result may be short.
template <class Bits>
[[nodiscard]] std::vector<Bits> thresholds_of(const Axis& axis, SampleType type,
                                              support::Range bins);

}  // namespace cohist::engine
