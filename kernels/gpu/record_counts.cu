// Counting records, in the tables that count samples.
#include "kernels/gpu/hot_cell_table.cuh"
#include "kernels/gpu/packed_table.cuh"
#include "kernels/gpu/record_kernel.cuh"
#include "kernels/gpu/replicated_table.cuh"

namespace cohist::kernels::gpu {
namespace {

template <class Table>
struct CountsIn : Table {
  static constexpr bool is_direct = false;

  __device__ explicit CountsIn(const TableTerms& terms) : Table(terms) {}
  __device__ void add(const Tile&, const TileCells& found) { Table::add(found.cells); }
};

/// For segments too short to repay a table. Few records meet in a cell then.
struct DirectCounts {
  static constexpr bool is_direct = true;
  static constexpr std::uint32_t capacity = 1U << 30;

  template <class Probe>
  __device__ void clear(const Probe&) {}

  __device__ void add(const Tile&, const TileCells& found) {
#pragma unroll
    for (unsigned index = 0; index < thread_records; ++index) {
      if ((found.counted >> index & 1) != 0) add_to_total(terms.totals, found.cells[index], 1);
    }
  }

  __device__ void flush() {}

  const TableTerms& terms;
};

}  // namespace

const void* record_counts_kernel(TableKind table) {
  if (table == TableKind::replicated) return record_kernel_for<CountsIn<ReplicatedTable>>();
  if (table == TableKind::packed) return record_kernel_for<CountsIn<PackedTable>>();
  if (table == TableKind::hot_cell) return record_kernel_for<CountsIn<HotCellTable>>();
  return record_kernel_for<DirectCounts>();
}

}  // namespace cohist::kernels::gpu
