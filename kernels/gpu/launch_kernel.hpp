#pragma once

#include <cuda_runtime_api.h>

#include <array>
#include <cstddef>

#include "kernels/gpu/kernel_arguments.hpp"
#include "support/cuda/owners.hpp"

namespace cohist::kernels::gpu {

struct DeviceLimits {
  unsigned multiprocessors = 0;
  std::size_t block_shared_bytes = 0;
};

struct Grid {
  unsigned blocks;
  unsigned block_threads;
  std::size_t shared_bytes = 0;
};

/// Always give one kernel the same value, because other engines in the process share this setting.
inline void allow_shared_bytes(const void* kernel, std::size_t bytes) {
  support::check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                      static_cast<int>(bytes)),
                 "load a kernel");
}

template <class... Arguments>
void launch_kernel(const void* kernel, Grid shape, cudaStream_t stream, Arguments... arguments) {
  std::array<void*, sizeof...(Arguments)> pointers{static_cast<void*>(&arguments)...};
  support::check(cudaLaunchKernel(kernel, dim3(shape.blocks), dim3(shape.block_threads),
                                  pointers.data(), shape.shared_bytes, stream),
                 "launch a kernel");
}

}  // namespace cohist::kernels::gpu
