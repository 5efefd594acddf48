// Hands the GPU's totals to the host. Adding them up in device memory first means that they cross
// the link once, not once for each block.
#include "kernels/gpu/kernel_arguments.hpp"

namespace cohist::kernels::gpu {
namespace {

template <bool to_shared_histogram>
__global__ void publish(std::uint64_t* totals, std::uint64_t* destination, std::uint32_t cells,
                        support::KernelTimes* times) {
  const std::uint32_t cell = blockIdx.x * blockDim.x + threadIdx.x;
  if (cell >= cells) return;
  if (cell == 0) times->start = support::nanoseconds();
  const std::uint64_t total = totals[cell];
  totals[cell] = 0;
  destination[cell] = to_shared_histogram ? destination[cell] + total : total;
  if (cell == cells - 1) times->end = support::nanoseconds();
}

template <class Sum>
__global__ void publish_sums(std::uint64_t* totals, std::uint64_t* shared_histogram,
                             std::uint32_t words, support::KernelTimes* times) {
  const std::uint32_t word = blockIdx.x * blockDim.x + threadIdx.x;
  if (word >= words || word % words_in<Sum> != 0) return;
  if (word == 0) times->start = support::nanoseconds();
  const Sum sum = load_sum<Sum>(totals + word);
  for (unsigned own = 0; own < words_in<Sum>; ++own) totals[word + own] = 0;
  add_sum(shared_histogram + word, sum);
  if (word + words_in<Sum> == words) times->end = support::nanoseconds();
}

__global__ void move_bins(std::uint64_t* totals, std::uint64_t* bins, std::uint32_t cells,
                          Cell row_bins, support::KernelTimes* times) {
  const std::uint32_t cell = blockIdx.x * blockDim.x + threadIdx.x;
  if (cell >= cells) return;
  if (cell == 0) times->start = support::nanoseconds();
  const Cell row_cells = cell_of(masked_out, row_bins) + 1;
  const Cell bin = cell % row_cells - 1;
  if (bin < row_bins) bins[cell / row_cells * row_bins + bin] = totals[cell];
  totals[cell] = 0;
  if (cell == cells - 1) times->end = support::nanoseconds();
}

}  // namespace

const void* move_bins_kernel() {
  return reinterpret_cast<const void*>(&move_bins);
}

const void* publish_kernel(bool to_shared_histogram, Summing summing) {
  if (!to_shared_histogram) return reinterpret_cast<const void*>(&publish<false>);
  if (summing == Summing::counts) return reinterpret_cast<const void*>(&publish<true>);
  return with_sum_of(
      summing, []<class Sum>(Sum) { return reinterpret_cast<const void*>(&publish_sums<Sum>); });
}

}  // namespace cohist::kernels::gpu
