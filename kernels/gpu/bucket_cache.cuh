#pragma once

#include "kernels/gpu/block.cuh"

namespace cohist::kernels::gpu {

/// A block's buckets in shared memory. A slot belongs to the first cell that asks for it, which is
/// likely to be a hot one, and other cells go straight to the totals. Without this, the atomics of
/// a hot cell would queue up in the L2 cache.
template <class Bits>
struct BucketCache {
  struct Slot {
    Cell cell;
    std::uint32_t count;
    Bits least;
    Bits greatest;
  };
  static_assert(sizeof(Slot) == bucket_slot_bytes(sizeof(Bits)));

  __device__ void clear() const {
    for (std::uint32_t index = threadIdx.x; index < slot_count; index += blockDim.x)
      slots[index] = {no_cell, 0, Keys<Bits>::all_bits, 0};
  }

  __device__ void add(Cell cell, Bits key) const {
    using Atomic = std::conditional_t<sizeof(Bits) == 4, unsigned, unsigned long long>;
    Slot& slot = slots[cell < slot_count ? cell : cell % slot_count];
    Cell owner = slot.cell;
    if (owner == no_cell) owner = atomicCAS(&slot.cell, no_cell, cell);
    if (owner != no_cell && owner != cell) return add_to_totals(cell, Bucket::of(key));
    atomicAdd(&slot.count, 1);
    if (key < slot.least) atomicMin(reinterpret_cast<Atomic*>(&slot.least), key);
    if (key > slot.greatest) atomicMax(reinterpret_cast<Atomic*>(&slot.greatest), key);
  }

  __device__ void flush() const {
    for (std::uint32_t index = threadIdx.x; index < slot_count; index += blockDim.x) {
      const Slot slot = slots[index];
      if (slot.count > 0)
        add_to_totals(slot.cell, {slot.count, ~std::uint64_t{slot.least}, slot.greatest});
    }
  }

  __device__ void add_to_totals(Cell cell, const Bucket& bucket) const {
    add_atomically(totals + std::size_t{cell} * words_in<Bucket>, bucket);
  }

  Slot* slots;
  std::uint32_t slot_count;
  std::uint64_t* totals;
};

}  // namespace cohist::kernels::gpu
