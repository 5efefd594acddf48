// The GridDevice that a ClaimingGrid uses on a real GPU.
#pragma once

#include <memory>

#include "support/worklist/claiming_grid.hpp"

namespace cohist::support {

/// For blocks that are launched on `stream`, which must outlive it. The device must be current.
[[nodiscard]] std::unique_ptr<GridDevice> make_grid_device(int device, CUstream_st* stream);

}  // namespace cohist::support
