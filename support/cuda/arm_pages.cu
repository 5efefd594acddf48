#include <array>

#include "support/cuda/arm_pages.hpp"
#include "support/cuda/owners.hpp"
#include "support/worklist/claim_counter.hpp"

namespace cohist::support {
namespace {

/// An atomic operation takes a page for the GPU. The driver serves these faults as one batch.
__global__ void arm_pages(std::uint64_t* pages, std::uint32_t page_count) {
  for (std::uint32_t page = threadIdx.x; page < page_count; page += blockDim.x) {
    system_fetch_add(pages[page * page_words], 1);
  }
  __threadfence_system();
  __syncthreads();
  for (std::size_t word = threadIdx.x; word < page_count * page_words; word += blockDim.x)
    pages[word] = 0;
}

}  // namespace

void launch_arm_pages(std::uint64_t* pages, std::uint32_t page_count, cudaStream_t stream) {
  std::array<void*, 2> arguments{&pages, &page_count};
  // One block, so that another kernel can run beside it while it waits for the driver.
  check(cudaLaunchKernel(reinterpret_cast<const void*>(&arm_pages), dim3(1), dim3(256),
                         arguments.data(), 0, stream),
        "launch a kernel");
}

}  // namespace cohist::support
