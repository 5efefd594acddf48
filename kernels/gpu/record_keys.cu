// Collecting the keys that occur among the values of records.
#include "kernels/gpu/find_buckets.cuh"

namespace cohist::kernels::gpu {
namespace {

class KeyCollector {
 public:
  static constexpr bool is_direct = true;
  static constexpr std::uint32_t capacity = 1U << 30;

  __device__ explicit KeyCollector(const TableTerms& terms) : terms_(terms) {}

  template <class Probe>
  __device__ void clear(const Probe&) {}

  __device__ void add(const Tile& tile, const TileCells& groups) {
    const FoundBuckets<std::uint64_t> found(tile, groups);
    const KeySet set = layout().values.distinct;
#pragma unroll
    for (unsigned index = 0; index < thread_records; ++index) {
      // A key that the L1 cache has is there for good, and frequent ones would queue up in the L2.
      const std::uint64_t key = found.keys[index];
      if (is_full_ || found.cells[index] == no_cell || (has_last_ && key == last_) ||
          (key != 0 && terms_.totals[first_entry(key, set.size)] == key))
        continue;
      has_last_ = true;
      last_ = key;
      if (set.insert(terms_.totals, key))
        is_full_ = add_to_word(terms_.totals[set.size + 1], 1) > set.size / 2;
    }
  }

  __device__ void flush() {}

 private:
  const TableTerms& terms_;
  std::uint64_t last_ = 0;
  bool has_last_ = false;
  bool is_full_ = false;
};

}  // namespace

const void* record_keys_kernel() {
  return record_kernel_for<KeyCollector>();
}

}  // namespace cohist::kernels::gpu
