// Counting many short rows. A warp takes a row at a time, in a table of its own.
#include "kernels/gpu/block.cuh"

namespace cohist::kernels::gpu {
namespace {

// The loads that each lane has in flight.
constexpr unsigned lane_samples = 8;

template <class Binner>
__device__ void count_row(const ShortRows<Binner>& rows, support::Range row, std::uint32_t* table) {
  using Bits = typename Binner::Bits;
  const Bits* const samples = reinterpret_cast<const Bits*>(rows.samples) + row.begin;
  const auto count = static_cast<std::uint32_t>(row.size());
  for (std::uint32_t first = threadIdx.x % warp_threads; first < count;
       first += lane_samples * warp_threads) {
    Bits loaded[lane_samples];
#pragma unroll
    for (unsigned turn = 0; turn < lane_samples; ++turn)
      loaded[turn] = __ldcs(samples + min(first + turn * warp_threads, count - 1));
    Cell cells[lane_samples];
    find_cells(rows.binner, loaded, cells);
#pragma unroll
    for (unsigned turn = 0; turn < lane_samples; ++turn) {
      const Cell slot = rows.slot_of_cell != nullptr ? rows.slot_of_cell[cells[turn]] : cells[turn];
      if (first + turn * warp_threads < count) atomicAdd(table + slot, 1U);
    }
  }
}

template <class Binner>
__global__ void __launch_bounds__(max_block_threads)
    count_short_rows(const __grid_constant__ ShortRows<Binner> rows,
                     const __grid_constant__ KernelArguments arguments) {
  if (blockIdx.x == 0 && threadIdx.x == 0) arguments.times->start = support::nanoseconds();
  const Cell cells = arguments.table.cells;
  const unsigned lane = threadIdx.x % warp_threads;
  const unsigned warps = blockDim.x / warp_threads;
  std::uint32_t* const table = table_words + threadIdx.x / warp_threads * cells;
  for (Cell cell = lane; cell < cells; cell += warp_threads) table[cell] = 0;

  const std::uint64_t end = rows.first + arguments.count;
  for (std::uint64_t row =
           rows.first / rows.length + blockIdx.x * warps + threadIdx.x / warp_threads;
       row * rows.length < end; row += gridDim.x * warps) {
    __syncwarp();
    count_row(rows,
              {support::greater(row * rows.length, rows.first),
               support::lesser((row + 1) * rows.length, end)},
              table);
    __syncwarp();
    for (Cell cell = lane; cell < cells; cell += warp_threads) {
      if (table[cell] != 0) add_to_total(arguments.table.totals + row * cells, cell, table[cell]);
      table[cell] = 0;
    }
  }
  if (threadIdx.x == 0) arguments.times->end = support::nanoseconds();
}

}  // namespace

const void* short_rows_kernel(const AnyBinner& binner) {
  return std::visit(
      []<class Binner>(const Binner&) {
        return reinterpret_cast<const void*>(&count_short_rows<Binner>);
      },
      binner);
}

}  // namespace cohist::kernels::gpu
