#pragma once

#include "cohist/axis.hpp"
#include "src/engine/run/run.hpp"

namespace cohist::engine {

/// One of a recipe's, less what its masks take out.
struct Column {
  const kernels::Recipe& recipe;
  unsigned index;
  SampleType type;
};

[[nodiscard]] Extent extent_on_cpu(const Samples& samples, const Options& options, unsigned cores,
                                   Workshop& workshop);
[[nodiscard]] Extent extent_on_cpu(const Column& column, const Options& options, unsigned cores,
                                   Workshop& workshop);

[[nodiscard]] Extent extent_on_gpu(const Samples& samples, Gpu& gpu);
[[nodiscard]] Extent extent_on_gpu(const Column& column, Gpu& gpu);

}  // namespace cohist::engine
