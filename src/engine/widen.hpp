// A binner for 16-bit samples may need a table of all 65,536 values, which takes some 100 us to
// plan. A few samples are counted sooner as a copy in 32 bits, which holds the same values.
#pragma once

#include <cstdint>
#include <vector>

#include "src/engine/input.hpp"

namespace cohist::engine {

/// Points a 16-bit column of the input at a copy in 32 bits, and returns that copy, which must
/// outlive the input. The input's `sample_bytes` stay those of the caller's arrays.
[[nodiscard]] std::vector<std::uint32_t> widen(Input& input, unsigned column);

}  // namespace cohist::engine
