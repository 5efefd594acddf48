// The skeleton of every counting kernel: take samples, bin them, add them to the block's table.
//
// A Table lives in shared memory, and all threads of the block call each of these:
//   clear(probe)   empties it; probe(i) is the cell of some upcoming sample
//   add(cells)     counts an array of cells
//   flush()        adds it to the totals in device memory, at least every `capacity` samples
#pragma once

#include <cstdint>
#include <new>

#include "kernels/binners.hpp"
#include "kernels/gpu/kernel_arguments.hpp"
#include "kernels/gpu/read_samples.cuh"

namespace cohist::kernels::gpu {

extern __shared__ std::uint32_t table_words[];

__device__ inline void add_to_total(const CountArguments& arguments, Cell cell,
                                    std::uint64_t amount) {
  atomicAdd(reinterpret_cast<unsigned long long*>(arguments.totals + cell), amount);
}

template <class Binner, class Table>
struct BinningReader {
  using Bits = typename Binner::Bits;

  __device__ void see(Bits bits) { table.add({binner.cell(bits)}); }

  __device__ void see(const Vector<Bits>& vector) {
    Cell cells[Vector<Bits>::size];
    if (!guess(vector, cells)) {
#pragma unroll
      for (unsigned index = 0; index < vector.size; ++index)
        cells[index] = binner.cell(vector[index]);
    }
    table.add(cells);
  }

  __device__ bool guess(const Vector<Bits>& vector, Cell* cells) const {
    if constexpr (Guessing<Binner>) {
      typename Binner::Risk risk = 0;
#pragma unroll
      for (unsigned index = 0; index < vector.size; ++index) {
        const auto guess = binner.guess(vector[index]);
        cells[index] = guess.cell;
        risk = support::greater(risk, guess.risk);
      }
      return !binner.is_doubtful(risk);
    } else {
      return false;
    }
  }

  const Binner& binner;
  Table& table;
};

/// Thread 0's, in a block that claims for itself.
__device__ inline support::BlockWorker& block_worker() {
  __shared__ std::uint64_t room[sizeof(support::BlockWorker) / sizeof(std::uint64_t)];
  return *reinterpret_cast<support::BlockWorker*>(room);
}

// These three are not inlined, to keep them out of the hot loop's registers.

__device__ __noinline__ inline void begin_block(const CountArguments& arguments) {
  if (blockIdx.x == 0) arguments.stamp->start = support::nanoseconds();
  if (arguments.team == nullptr) return;
  new (&block_worker()) support::BlockWorker(arguments.logs, arguments.logged_blocks, blockIdx.x);
}

/// The block's next samples from the shared worklist.
__device__ __noinline__ inline support::Range claim_chunk(const CountArguments& arguments) {
  __shared__ std::uint64_t begin, end;
  if (threadIdx.x == 0) {
    const support::Range chunk = block_worker().next(arguments.side, *arguments.team);
    begin = chunk.begin;
    end = chunk.end;
  }
  __syncthreads();
  const support::Range chunk{begin, end};
  __syncthreads();  // or a slow warp could read the next chunk in place of this one
  return chunk;
}

__device__ __noinline__ inline void end_block(const CountArguments& arguments) {
  if (arguments.team != nullptr) block_worker().finish(*arguments.team);
  arguments.stamp->end = support::nanoseconds();  // the last block's stays
}

template <class Binner, class Table>
__global__ void __launch_bounds__(max_block_threads)
    count_kernel(const __grid_constant__ Binner binner,
                 const __grid_constant__ CountArguments arguments) {
  using Bits = typename Binner::Bits;
  Table table{arguments};
  BinningReader<Binner, Table> reader{binner, table};
  const bool claims = arguments.team != nullptr;
  // Without a worklist the grid reads slab after slab, each about a table's capacity for a block.
  const std::uint64_t slab = support::lesser(std::uint64_t{Table::capacity} * gridDim.x,
                                             std::uint64_t{max_samples_at_once});
  support::Range range;
  const auto next = [&]() -> support::Range {
    if (claims) return claim_chunk(arguments);
    return {range.end, support::lesser(range.end + slab, arguments.count)};
  };

  if (threadIdx.x == 0) begin_block(arguments);
  range = next();
  while (!range.empty()) {
    table.clear([&](std::uint32_t random) {
      const Bits bits = load<Bits>(arguments.samples,
                                   range.begin + random % static_cast<std::uint32_t>(range.size()));
      return binner.cell(arguments.swap_bytes ? byte_swapped(bits) : bits);
    });
    __syncthreads();
    // Capacities are at most 2^30, so that one range too many cannot wrap a counter.
    for (std::uint32_t counted = 0; !range.empty() && counted < Table::capacity; range = next()) {
      const auto count = static_cast<std::uint32_t>(range.size());
      read_samples<Bits>(arguments.samples + range.begin * sizeof(Bits), count,
                         arguments.swap_bytes, claims ? Team::one_block() : Team::grid(), reader);
      counted += claims ? count : support::divide_up(count, gridDim.x);
    }
    __syncthreads();
    table.flush();
    __syncthreads();
  }
  if (threadIdx.x == 0) end_block(arguments);
}

template <class Table>
const void* count_kernel_for(const AnyBinner& binner) {
  return std::visit(
      []<class Binner>(const Binner&) {
        return reinterpret_cast<const void*>(&count_kernel<Binner, Table>);
      },
      binner);
}

}  // namespace cohist::kernels::gpu
