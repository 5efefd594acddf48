// Edges, which are exact numbers, as keys of one sample type.
#pragma once

#include <cstdint>
#include <vector>

#include "cohist/axis.hpp"
#include "kernels/keys.hpp"
#include "support/worklist/chunk_list.hpp"

namespace cohist::engine {

/// Calls `function` with a zero of the unsigned type that is as wide as a sample.
template <class Function>
auto with_bits_of(SampleType type, const Function& function) {
  return kernels::with_bits_of(size_of(type), function);
}

template <class Bits>
[[nodiscard]] kernels::Keys<Bits> keys_of(SampleType type);

/// For the edges of some `bins`, the first key that is past the bin below it. Edges that no sample
/// of the type can reach are left out, so the result may be short.
template <class Bits>
[[nodiscard]] std::vector<Bits> thresholds_of(const Axis& axis, SampleType type,
                                              support::Range bins);

}  // namespace cohist::engine
