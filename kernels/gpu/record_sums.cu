// Summing the weights of records.
#include "kernels/gpu/record_kernel.cuh"
#include "kernels/gpu/sum_table.cuh"

namespace cohist::kernels::gpu {
namespace {

/// Widens each weight to the first word of its Sum, and returns the type of those words.
template <class Sum>
__device__ SampleType read_weights(const Tile& tile, std::uint64_t (&words)[thread_records]) {
  const SampleType type = layout().weights().type;
  with_bits_of(layout().weights(), [&]<class Bits>(Bits) {
    const Group<Bits> weights = tile.read<Bits>(layout().weights());
#pragma unroll
    for (unsigned index = 0; index < thread_records; ++index) {
      const auto [first, second] = Sum::of(weights[index], type);
      words[index] = same_bits<std::uint64_t>(first);
    }
  });
  if (std::is_same_v<Sum, RealSum>) return SampleType::f64;
  return type == SampleType::u64 ? type : SampleType::i64;
}

template <class Sum, bool direct>
struct Sums : SumTable<Sum, direct> {
  using SumTable<Sum, direct>::SumTable;

  __device__ void add(const Tile& tile, const TileCells& found) {
    std::uint64_t weights[thread_records];
    const SampleType type = read_weights<Sum>(tile, weights);
#pragma unroll
    for (unsigned index = 0; index < thread_records; ++index) {
      if ((found.counted >> index & 1) != 0)
        this->add_to(found.cells[index], Sum::of(weights[index], type));
    }
  }
};

}  // namespace

const void* record_sums_kernel(TableKind table, Summing summing) {
  return with_weight_sum_of(summing, [table]<class Sum>(Sum) {
    return table == TableKind::totals ? record_kernel_for<Sums<Sum, true>>()
                                      : record_kernel_for<Sums<Sum, false>>();
  });
}

}  // namespace cohist::kernels::gpu
