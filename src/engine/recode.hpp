// Planning a binner may take longer than counting a few samples. These functions then put a copy in
// the place of a column of host memory, which needs less planning or none. The input points to the
// copy that they return.
#pragma once

#include <cstdint>
#include <vector>

#include "src/engine/input.hpp"

namespace cohist::engine {

/// The same values of 16 bits, in 32.
[[nodiscard]] std::vector<std::uint32_t> widen(Input& input, unsigned column);

/// The slot of each value, from a look at the edges around it.
[[nodiscard]] std::vector<std::uint32_t> find_slots(Input& input, unsigned column,
                                                    const Axis& axis);

}  // namespace cohist::engine
