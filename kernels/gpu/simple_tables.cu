// The three textbook ways to count, for comparison and for teaching. They differ from the tuned
// kernels in their table alone: see block.cuh.
#include "kernels/gpu/count_kernel.cuh"

namespace cohist::kernels::gpu {
namespace {

/// No private counters: each sample is an atomic addition in device memory.
struct NoTable {
  static constexpr std::uint32_t capacity = 1U << 30;

  template <class Probe>
  __device__ void clear(const Probe&) {}

  template <unsigned count>
  __device__ void add(const Cell (&cells)[count]) {
    for (const Cell cell : cells) add_to_total(terms.totals, cell, 1);
  }

  __device__ void flush() {}

  const TableTerms& terms;
};

/// One table in shared memory for the block.
struct BlockTable {
  static constexpr std::uint32_t capacity = 1U << 30;

  template <class Probe>
  __device__ void clear(const Probe&) {
    for (Cell cell = threadIdx.x; cell < terms.cells; cell += blockDim.x) table_words[cell] = 0;
  }

  template <unsigned count>
  __device__ void add(const Cell (&cells)[count]) {
    for (const Cell cell : cells) atomicAdd(&table_words[cell], 1U);
  }

  __device__ void flush() {
    for (Cell cell = threadIdx.x; cell < terms.cells; cell += blockDim.x) {
      if (table_words[cell] != 0) add_to_total(terms.totals, cell, table_words[cell]);
    }
  }

  const TableTerms& terms;
};

/// One table in shared memory for each warp, as in Rodinia's hybridsort, so that warps never meet.
struct WarpTables {
  static constexpr std::uint32_t capacity = 1U << 30;

  template <class Probe>
  __device__ void clear(const Probe&) {
    const std::uint32_t words = terms.copies * terms.cells;
    for (std::uint32_t word = threadIdx.x; word < words; word += blockDim.x) table_words[word] = 0;
  }

  template <unsigned count>
  __device__ void add(const Cell (&cells)[count]) {
    std::uint32_t* const own = table_words + threadIdx.x / warp_threads * terms.cells;
    for (const Cell cell : cells) atomicAdd(&own[cell], 1U);
  }

  __device__ void flush() {
    for (Cell cell = threadIdx.x; cell < terms.cells; cell += blockDim.x) {
      std::uint32_t sum = 0;
      for (std::uint32_t warp = 0; warp < terms.copies; ++warp) {
        sum += table_words[warp * terms.cells + cell];
      }
      if (sum != 0) add_to_total(terms.totals, cell, sum);
    }
  }

  const TableTerms& terms;
};

}  // namespace

const void* no_table_kernel(const AnyBinner& binner) {
  return count_kernel_for<NoTable>(binner);
}

const void* block_table_kernel(const AnyBinner& binner) {
  return count_kernel_for<BlockTable>(binner);
}

const void* warp_tables_kernel(const AnyBinner& binner) {
  return count_kernel_for<WarpTables>(binner);
}

}  // namespace cohist::kernels::gpu
