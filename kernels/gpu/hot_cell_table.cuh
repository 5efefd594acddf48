// Histograms too large for shared memory.
#pragma once

#include "kernels/gpu/block.cuh"

namespace cohist::kernels::gpu {

/// Adds straight to the totals in device memory, where additions to one address queue up. So the
/// cells of a few probed samples, among which any hot cell will be, are counted in shared memory.
class HotCellTable {
 public:
  // Probing again this often follows hot cells that change along the input, for about 1% of the
  // time.
  static constexpr std::uint32_t capacity = 1U << 19;

  __device__ explicit HotCellTable(const TableTerms& terms) : terms_(terms) {}

  template <class Probe>
  __device__ void clear(const Probe& probe) {
    for (std::uint32_t entry = threadIdx.x; entry < entries; entry += blockDim.x) {
      hot_cell(entry) = no_cell;
      hot_count(entry) = 0;
    }
    __syncthreads();
    const Cell cell = probe();
    atomicExch(&hot_cell(entry_of(cell)), cell);
  }

  template <unsigned count>
  __device__ void add(const Cell (&cells)[count]) {
#pragma unroll
    for (const Cell cell : cells) {
      const std::uint32_t entry = entry_of(cell);
      if (hot_cell(entry) == cell) {
        atomicAdd(&hot_count(entry), 1U);
      } else {
        add_to_total(terms_.totals, cell, 1);
      }
    }
  }

  __device__ void flush() {
    for (std::uint32_t entry = threadIdx.x; entry < entries; entry += blockDim.x) {
      if (hot_count(entry) != 0) add_to_total(terms_.totals, hot_cell(entry), hot_count(entry));
    }
  }

 private:
  static constexpr std::uint32_t entries = 1U << hot_cells_log2;
  static constexpr Cell no_cell = ~Cell{0};

  __device__ static std::uint32_t entry_of(Cell cell) {
    return cell * golden_ratio >> (32 - hot_cells_log2);
  }
  __device__ static Cell& hot_cell(std::uint32_t entry) {
    return table_words[entry];
  }
  __device__ static std::uint32_t& hot_count(std::uint32_t entry) {
    return table_words[entries + entry];
  }

  const TableTerms& terms_;
};

}  // namespace cohist::kernels::gpu
