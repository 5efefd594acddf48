// The pass that finds an automatic range.
#pragma once

#include "cohist/axis.hpp"
#include "src/engine/run.hpp"

namespace cohist::engine {

[[nodiscard]] Extent extent_on_cpu(const Samples& samples, const Options& options, unsigned cores,
                                   Workshop& workshop);

[[nodiscard]] Extent extent_on_gpu(const Samples& samples, Gpu& gpu);

}  // namespace cohist::engine
