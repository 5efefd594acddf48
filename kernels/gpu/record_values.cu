// Adding the values of records to moments or buckets.
#include "kernels/gpu/record_kernel.cuh"
#include "kernels/gpu/sum_table.cuh"

namespace cohist::kernels::gpu {
namespace {

template <class Sum, bool direct>
struct ValueSums : SumTable<Sum, direct> {
  using SumTable<Sum, direct>::SumTable;

  __device__ void add(const Tile& tile, const TileCells& found) {
    const ValueStage& stage = layout().values;
    std::uint64_t keys[thread_records];
    double values[thread_records];
    with_bits_of(layout().weights(), [&]<class Bits>(Bits) {
      const Group<Bits> stored = tile.read<Bits>(layout().weights());
#pragma unroll
      for (unsigned index = 0; index < thread_records; ++index) {
        keys[index] = stage.keys.key(stored[index]);
        values[index] = RealSum::value_of(stored[index], layout().weights().type);
      }
    });
#pragma unroll
    for (unsigned index = 0; index < thread_records; ++index) {
      if ((found.counted >> index & 1) == 0) continue;
      const Cell group = found.cells[index];
      if constexpr (std::is_same_v<Sum, Moments>) {
        this->add_to(group, stage.moments(group, keys[index], values[index]));
      } else if (const Cell cell = stage.bucket_cell(group, keys[index]); cell != no_cell) {
        this->add_to(cell, Bucket::of(keys[index]));
      }
    }
  }
};

}  // namespace

const void* record_values_kernel(TableKind table, Summing summing) {
  if (summing == Summing::buckets) {
    return table == TableKind::totals ? record_kernel_for<ValueSums<Bucket, true>>()
                                      : record_kernel_for<ValueSums<Bucket, false>>();
  }
  return table == TableKind::totals ? record_kernel_for<ValueSums<Moments, true>>()
                                    : record_kernel_for<ValueSums<Moments, false>>();
}

}  // namespace cohist::kernels::gpu
