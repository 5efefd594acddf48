// Chooses and launches the kernels, on the current device.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <optional>

#include "kernels/gpu/kernel_arguments.hpp"

namespace cohist::kernels::gpu {

struct DeviceLimits {
  unsigned multiprocessors = 0;
  std::size_t block_shared_bytes = 0;
};

/// A counting kernel that is ready to launch.
class CountKernel {
 public:
  /// The binner's tables must be in device memory.
  CountKernel(const Counting& counting, const DeviceLimits& limits, std::optional<unsigned> blocks,
              std::optional<unsigned> block_threads);

  /// Fills in what `arguments` says of the table. Unless a number of blocks was given, it starts
  /// those that `bytes` can keep busy, up to `most_blocks` and to what the GPU runs at once.
  void launch(CountArguments arguments, std::uint64_t bytes, unsigned most_blocks,
              cudaStream_t stream) const;

  [[nodiscard]] unsigned threads() const { return blocks_ * block_threads_; }

 private:
  Counting counting_;
  const void* kernel_ = nullptr;
  std::size_t shared_bytes_ = 0;
  std::uint32_t copies_ = 1;
  unsigned blocks_ = 0;
  unsigned block_threads_;
  bool exact_blocks_;
};

void launch_publish(std::uint64_t* totals, std::uint64_t* destination, std::uint32_t cells,
                    bool to_shared_histogram, cudaStream_t stream);

void launch_extent(const AnyKeyScan& scan, const std::byte* samples, std::uint64_t count,
                   KeyExtent* result, const DeviceLimits& limits, cudaStream_t stream);

}  // namespace cohist::kernels::gpu
