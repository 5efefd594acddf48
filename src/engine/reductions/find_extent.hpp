#pragma once

#include "cohist/axis.hpp"
#include "src/engine/run/run.hpp"

namespace cohist::engine {

/// One of a record_layout's, less what its masks take out.
struct Column {
  const kernels::RecordLayout& record_layout;
  unsigned index;
  SampleType type;
};

[[nodiscard]] Extent extent_on_cpu(const Samples& samples, const Options& options, unsigned cores,
                                   CpuResources& resources);
[[nodiscard]] Extent extent_on_cpu(const Column& column, const Options& options, unsigned cores,
                                   CpuResources& resources);

[[nodiscard]] Extent extent_on_gpu(const Samples& samples, Gpu& gpu);
[[nodiscard]] Extent extent_on_gpu(const Column& column, Gpu& gpu);

}  // namespace cohist::engine
