// What the benchmark holds cohist against on the GPU. Not part of the library.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

#include "cohist/samples.hpp"

namespace cohist::experiment::bench {

/// Reads aligned data and does nothing with it, with `blocks` of 1,024 threads.
void launch_read(const std::byte* data, std::uint64_t bytes, unsigned blocks,
                 std::uint32_t* device_sink, cudaStream_t stream);

struct CubJob {
  Samples samples;  ///< u8, u16, u32, f32 or f64, in device memory
  int bins = 0;
  double lo = 0;
  double hi = 0;
  const float* edges = nullptr;  ///< in device memory, for uneven f32 bins
  std::uint32_t* counts = nullptr;
};

/// cub::DeviceHistogram. With null `scratch` it only sets `scratch_bytes`.
[[nodiscard]] cudaError_t launch_cub(const CubJob& job, void* scratch, std::size_t& scratch_bytes,
                                     cudaStream_t stream);

}  // namespace cohist::experiment::bench
