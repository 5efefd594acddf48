// ValueStage::bucket_cell() for a thread's records. Its searches take each step together, and in
// shared memory if the brackets are not too many, since each lane reads somewhere else.
#pragma once

#include "kernels/gpu/record_kernel.cuh"

namespace cohist::kernels::gpu {

template <class Key>
__device__ Key* shared_firsts() {
  __shared__ Key firsts[most_shared_brackets];
  return firsts;
}

/// The whole block calls this, and then synchronises.
template <class Key>
__device__ void fetch_brackets() {
  const ValueStage& stage = layout().values;
  const Cell count = stage.brackets != nullptr ? stage.first_bracket[layout().group_cells] : 0;
  for (Cell index = threadIdx.x; index < min(count, most_shared_brackets); index += blockDim.x)
    shared_firsts<Key>()[index] = static_cast<Key>(stage.brackets[index].first);
}

/// Each record's key, and its bucket or no_cell. With no brackets that is its group.
template <class Key>
struct FoundBuckets {
  __device__ FoundBuckets(const Tile& tile, const TileCells& found) {
    const ValueStage& stage = layout().values;
    with_bits_of(layout().numbers(), [&]<class Bits>(Bits) {
      if constexpr (sizeof(Bits) <= sizeof(Key)) {
        const Group<Bits> stored = tile.read<Bits>(layout().numbers());
#pragma unroll
        for (unsigned index = 0; index < thread_records; ++index)
          keys[index] = stage.keys.key(stored[index]);
      }
    });
    const Bracket* const brackets = stage.brackets;
    const Cell* const first_bracket = stage.first_bracket;
    Cell left[thread_records];
    Cell most = 0;
    Cell reach = 0;
#pragma unroll
    for (unsigned index = 0; index < thread_records; ++index) {
      cells[index] = (found.counted >> index & 1) != 0 ? found.cells[index] : no_cell;
      if (brackets == nullptr) continue;
      cells[index] = __ldg(first_bracket + found.cells[index]);
      const Cell end = __ldg(first_bracket + found.cells[index] + 1);
      left[index] = end - cells[index];
      most = max(most, left[index]);
      reach = max(reach, end);
    }
    if (brackets == nullptr) return;
    const auto search = [&](const auto& first_of) {
      for (; most > 1; most -= most / 2) {
#pragma unroll
        for (unsigned index = 0; index < thread_records; ++index) {
          const Cell half = left[index] / 2;
          if (half > 0 && first_of(cells[index] + half) <= keys[index]) cells[index] += half;
          left[index] -= half;
        }
      }
    };
    reach <= most_shared_brackets
        ? search([](Cell index) { return shared_firsts<Key>()[index]; })
        : search([=](Cell index) { return static_cast<Key>(brackets[index].first); });
#pragma unroll
    for (unsigned index = 0; index < thread_records; ++index)
      cells[index] = left[index] > 0 ? brackets[cells[index]].cell(keys[index]) : no_cell;
  }

  Key keys[thread_records];
  Cell cells[thread_records];
};

}  // namespace cohist::kernels::gpu
