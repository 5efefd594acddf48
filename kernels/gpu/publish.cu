// Hands the GPU's totals to the host. Adding them up in device memory first means that the shared
// histogram's pages change hands once, not once for each block.
#include "kernels/gpu/kernel_arguments.hpp"

namespace cohist::kernels::gpu {
namespace {

template <bool to_shared_histogram>
__global__ void publish(std::uint64_t* totals, std::uint64_t* destination, std::uint32_t cells) {
  const std::uint32_t cell = blockIdx.x * blockDim.x + threadIdx.x;
  if (cell >= cells) return;
  const std::uint64_t total = totals[cell];
  totals[cell] = 0;
  if constexpr (to_shared_histogram) {
    if (total != 0) support::system_fetch_add(destination[cell], total);
  } else {
    destination[cell] = total;
  }
}

}  // namespace

const void* publish_kernel(bool to_shared_histogram) {
  return reinterpret_cast<const void*>(to_shared_histogram ? &publish<true> : &publish<false>);
}

}  // namespace cohist::kernels::gpu
