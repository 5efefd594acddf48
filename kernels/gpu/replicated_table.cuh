// Histograms that fit in shared memory, often many times over.
#pragma once

#include "kernels/gpu/block.cuh"

namespace cohist::kernels::gpu {

/// Copies of the table interleaved by lane: with 32, no two lanes of a warp meet in a bank.
class ReplicatedTable {
 public:
  static constexpr std::uint32_t capacity = 1U << 30;

  __device__ explicit ReplicatedTable(const TableTerms& terms)
      : terms_(terms),
        own_copy_(reinterpret_cast<char*>(table_words + (threadIdx.x & (terms.copies - 1)))),
        cell_bytes_(terms.copies * sizeof(std::uint32_t)) {}

  template <class Probe>
  __device__ void clear(const Probe&) {
    const std::uint32_t words = terms_.cells * terms_.copies;
    for (std::uint32_t word = threadIdx.x; word < words; word += blockDim.x) table_words[word] = 0;
  }

  // Adding a constant 1 and ignoring the result lets the hardware merge lanes with one address.
  template <unsigned count>
  __device__ void add(const Cell (&cells)[count]) {
#pragma unroll
    for (const Cell cell : cells) {
      atomicAdd(reinterpret_cast<std::uint32_t*>(own_copy_ + cell * cell_bytes_), 1U);
    }
  }

  __device__ void flush() {
    const std::uint32_t copies = terms_.copies;
    for (Cell cell = threadIdx.x; cell < terms_.cells; cell += blockDim.x) {
      std::uint32_t sum = 0;
      for (std::uint32_t turn = 0; turn < copies; ++turn) {
        sum += table_words[cell * copies + ((cell + turn) & (copies - 1))];  // a bank for each lane
      }
      if (sum != 0) add_to_total(terms_.totals, cell, sum);
    }
  }

 private:
  const TableTerms& terms_;
  char* own_copy_;
  std::uint32_t cell_bytes_;
};

}  // namespace cohist::kernels::gpu
