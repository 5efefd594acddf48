// The skeleton of the kernels for records: index a tile, then accumulate. The index stage picks its
// binners and widths as it runs, so there is one kernel for each way of accumulating.
//
// An Accumulator is like a Table, but its add() is given the tile too. It holds one segment's
// cells, or if it `is_direct`, adds to the totals of all, and is not told where segments end.
#pragma once

#include <cstdint>
#include <type_traits>
#include <variant>

#include "kernels/gpu/block.cuh"
#include "kernels/gpu/read_records.cuh"

namespace cohist::kernels::gpu {

struct TileCells {
  [[nodiscard]] __device__ bool are_all_counted() const {
    return counted == (1U << thread_records) - 1;
  }

  Cell cells[thread_records];
  unsigned counted;  ///< a bit for each; the others are a row's cell for masked records
};

template <class Bits, std::size_t kind = 0>
__device__ void find_cells_by(const AnyBinner& any, const Group<Bits>& samples,
                              Cell (&cells)[thread_records]) {
  if constexpr (kind < std::variant_size_v<AnyBinner>) {
    using Binner = std::variant_alternative_t<kind, AnyBinner>;
    if constexpr (std::is_same_v<typename Binner::Bits, Bits>) {
      if (any.index() == kind) return find_cells(Binner(*std::get_if<kind>(&any)), samples, cells);
    }
    find_cells_by<Bits, kind + 1>(any, samples, cells);
  }
}

__device__ __noinline__ inline Cell look_up(const LabelTable& table, std::uint64_t label) {
  return table.slot_of(label);
}

__device__ inline void find_slots(unsigned axis, const Tile& tile, Cell (&slots)[thread_records]) {
  const AxisStage& stage = layout().axes[axis];
  with_bits_of(layout().operands[axis], [&]<class Bits>(Bits) {
    const Group<Bits> samples = tile.read<Bits>(layout().operands[axis]);
    if (stage.labels.entries == nullptr) return find_cells_by(stage.binner, samples, slots);
#pragma unroll
    for (unsigned index = 0; index < thread_records; ++index)
      slots[index] = look_up(stage.labels, samples[index]);
  });
  if (const Cell* const slot_of_cell = stage.slot_of_cell) {
#pragma unroll
    for (Cell& slot : slots) slot = slot_of_cell[slot];
  }
}

/// The cells within each record's row.
__device__ inline TileCells index_tile(const Tile& tile) {
  TileCells found{{}, tile.unmasked()};
  bool are_plain = found.are_all_counted();  // and in a bin, which spares most of the arithmetic
  const unsigned axes = layout().axis_count;
  for (unsigned axis = 0; axis < axes; ++axis) {
    Cell slots[thread_records] = {};
    find_slots(axis, tile, slots);
    const Cell bins = layout().axes[axis].bins;
    const Cell stride = layout().axes[axis].stride;
    bool are_inside = true;
#pragma unroll
    for (const Cell slot : slots) are_inside = are_inside && slot - 1 < bins;
    if (are_inside) {
#pragma unroll
      for (unsigned index = 0; index < thread_records; ++index)
        found.cells[index] += (slots[index] - 1) * stride;
      continue;
    }
    are_plain = false;
#pragma unroll
    for (unsigned index = 0; index < thread_records; ++index)
      found.cells[index] = refine(found.cells[index], slots[index], bins, stride);
  }
  if (are_plain) {
#pragma unroll
    for (Cell& cell : found.cells) ++cell;
    return found;
  }
  const Cell row_bins = layout().row_bins;
#pragma unroll
  for (unsigned index = 0; index < thread_records; ++index) {
    const bool counted = (found.counted >> index & 1) != 0;
    found.cells[index] = cell_of(counted ? found.cells[index] : masked_out, row_bins);
  }
  return found;
}

__device__ inline void add_rows(const Tile& tile, Cell first_cell, TileCells& found) {
  const Group<Cell> rows = tile.rows();
#pragma unroll
  for (unsigned index = 0; index < thread_records; ++index)
    found.cells[index] += rows[index] - first_cell;
}

/// Without a worklist each block takes a run of whole tiles, and so meets few segments.
__device__ inline support::Range share_of_block(std::uint64_t first, std::uint64_t count) {
  const std::uint64_t each =
      support::divide_up<std::uint64_t>(count, gridDim.x * Tile::size()) * Tile::size();
  return {first + support::lesser(blockIdx.x * each, count),
          first + support::lesser((blockIdx.x + 1) * each, count)};
}

template <class Accumulator>
__device__ void flush_block(Accumulator& accumulator) {
  __syncthreads();
  accumulator.flush();
  __syncthreads();
}

template <class Accumulator>
__global__ void __launch_bounds__(max_block_threads)
    record_kernel(const __grid_constant__ RecordSource source,
                  const __grid_constant__ KernelArguments arguments) {
  if (threadIdx.x == 0) block_source() = source;
  fetch_layout(source);
  TableTerms terms = arguments.table;
  Accumulator accumulator{terms};
  const bool claims = arguments.claiming.grid != nullptr;
  const bool adds_rows = layout().mixes_rows || (Accumulator::is_direct && layout().segments > 1);
  Cell open_segment = no_cell;  // by its first cell
  std::uint32_t unflushed = 0;

  if (threadIdx.x == 0) begin_block(arguments);
  support::Range range =
      claims ? claim_chunk(arguments) : share_of_block(source.first, arguments.count);
  while (!range.empty()) {
    Cell segment = 0;
    std::uint64_t end = range.end;
    if (!Accumulator::is_direct && layout().segments > 1) {
      const std::uint64_t number = layout().segment_records.quotient(range.begin);
      segment = static_cast<Cell>(number) * layout().segment_cells;
      end = support::lesser(end, (number + 1) * layout().segment_records.value());
    }
    const Tile tile(block_source(), {range.begin, end});
    TileCells found = index_tile(tile);
    if (adds_rows) add_rows(tile, segment, found);

    if (segment != open_segment || unflushed >= Accumulator::capacity) {
      if (open_segment != no_cell) flush_block(accumulator);
      open_segment = segment;
      unflushed = 0;
      terms.totals = arguments.table.totals + std::size_t{segment} * layout().cell_words();
      accumulator.clear([&] { return found.cells[0]; });
      __syncthreads();
    }
    accumulator.add(tile, found);
    unflushed += static_cast<std::uint32_t>(Tile::size());

    range.begin = tile.end();
    if (range.empty() && claims) range = claim_chunk(arguments);
  }
  if (open_segment != no_cell) flush_block(accumulator);
  if (threadIdx.x == 0) end_block(arguments);
}

template <class Accumulator>
const void* record_kernel_for() {
  return reinterpret_cast<const void*>(&record_kernel<Accumulator>);
}

}  // namespace cohist::kernels::gpu
