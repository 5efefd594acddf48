// Chooses and launches the kernels for the quantiles of rows, on the current device.
#pragma once

#include "kernels/gpu/launch_kernel.hpp"

namespace cohist::kernels::gpu {

/// Rows up to some length are sorted, and longer ones are selected from. Ragged rows may take both.
class RowKernels {
 public:
  /// `on_device` are copies of the layout and of what is wanted, with pointers that the GPU can
  /// follow. `wanted` must last.
  RowKernels(const RecordLayout& layout, const RowQuantiles& wanted, const RowTask& on_device,
             const DeviceLimits& limits);

  void launch(const KernelArguments& arguments, std::uint64_t first, cudaStream_t stream) const;

 private:
  const RowQuantiles* wanted_;
  RowTask task_;
  DeviceLimits limits_;
  unsigned thread_keys_ = 0;
  unsigned weighted_threads_ = 0;  // of a block, if the rows have weights
};

}  // namespace cohist::kernels::gpu
