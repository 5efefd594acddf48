#pragma once

#include <driver_types.h>

#include <cstdint>

namespace cohist::support {

/// Queues zeroing managed pages, which leaves them in the GPU's hands.
void launch_arm_pages(std::uint64_t* pages, std::uint32_t page_count, cudaStream_t stream);

}  // namespace cohist::support
