// Adding the values of records to the buckets of a sieve.
#include "kernels/gpu/find_buckets.cuh"
#include "kernels/gpu/sum_table.cuh"

namespace cohist::kernels::gpu {
namespace {

template <bool is_wide, bool direct>
struct Buckets : SumTable<Bucket, is_wide, direct> {
  using Key = std::conditional_t<is_wide, std::uint64_t, std::uint32_t>;

  __device__ explicit Buckets(const TableTerms& terms) : SumTable<Bucket, is_wide, direct>(terms) {
    fetch_brackets<Key>();
  }

  __device__ void add(const Tile& tile, const TileCells& groups) {
    const FoundBuckets<Key> found(tile, groups);
#pragma unroll
    for (unsigned index = 0; index < thread_records; ++index) {
      if (found.cells[index] != no_cell)
        this->add_to(found.cells[index], Bucket::of(found.keys[index]));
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
