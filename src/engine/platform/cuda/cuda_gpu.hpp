// The Gpu of platform.hpp, on a real device.
#pragma once

#include <memory>

#include "src/engine/platform/platform.hpp"

namespace cohist::engine {

/// The device must be current.
[[nodiscard]] std::unique_ptr<Gpu> open_cuda_gpu(GpuInfo info);

}  // namespace cohist::engine
