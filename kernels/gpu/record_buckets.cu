// Adding the values of records to the buckets of a sieve.
#include "kernels/gpu/record_kernel.cuh"
#include "kernels/gpu/sum_table.cuh"

namespace cohist::kernels::gpu {
namespace {

template <bool is_wide, bool direct>
struct Buckets : SumTable<Bucket, is_wide, direct> {
  using SumTable<Bucket, is_wide, direct>::SumTable;

  __device__ void add(const Tile& tile, const TileCells& found) {
    const ValueStage& stage = layout().values;
    std::uint64_t keys[thread_records];
    with_bits_of(layout().weights(), [&]<class Bits>(Bits) {
      const Group<Bits> stored = tile.read<Bits>(layout().weights());
#pragma unroll
      for (unsigned index = 0; index < thread_records; ++index)
        keys[index] = stage.keys.key(stored[index]);
    });
#pragma unroll
    for (unsigned index = 0; index < thread_records; ++index) {
      if ((found.counted >> index & 1) == 0) continue;
      const Cell cell = stage.bucket_cell(found.cells[index], keys[index]);
      if (cell != no_cell) this->add_to(cell, Bucket::of(keys[index]));
    }
  }
};

}  // namespace

const void* record_buckets_kernel(TableKind table, bool is_wide) {
  if (table == TableKind::totals) return record_kernel_for<Buckets<true, true>>();
  return is_wide ? record_kernel_for<Buckets<true, false>>()
                 : record_kernel_for<Buckets<false, false>>();
}

}  // namespace cohist::kernels::gpu
