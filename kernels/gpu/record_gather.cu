// Copying the values of records into the runs of their cells.
#include "kernels/gpu/record_kernel.cuh"

namespace cohist::kernels::gpu {
namespace {

class Gatherer {
 public:
  static constexpr bool is_direct = true;
  static constexpr std::uint32_t capacity = 1U << 30;

  __device__ explicit Gatherer(const TableTerms& terms) : terms_(terms) {}

  template <class Probe>
  __device__ void clear(const Probe&) {}

  __device__ void add(const Tile& tile, const TileCells& found) {
    with_bits_of(layout().weights(), [&]<class Bits>(Bits) {
      const ValueStage& stage = layout().values;
      const Group<Bits> stored = tile.read<Bits>(layout().weights());
      Cell places[thread_records];
#pragma unroll
      for (unsigned index = 0; index < thread_records; ++index) {
        places[index] = (found.counted >> index & 1) == 0
                            ? no_cell
                            : stage.run_of(found.cells[index], stage.keys.key(stored[index]));
      }
#pragma unroll
      for (Cell& place : places)
        place = place == no_cell ? no_cell : claim_place(stage.runs, place);
#pragma unroll
      for (unsigned index = 0; index < thread_records; ++index) {
        if (places[index] == no_cell) continue;
        reinterpret_cast<Bits*>(stage.runs.values)[places[index]] = stored[index];
        ++gathered_;
      }
    });
  }

  __device__ void flush() {
    __shared__ std::uint32_t all;
    if (threadIdx.x == 0) all = 0;
    __syncthreads();
    atomicAdd(&all, gathered_);
    gathered_ = 0;
    __syncthreads();
    if (threadIdx.x == 0) add_to_total(terms_.totals, 0, all);
  }

 private:
  /// Lanes that want the same run share one atomic, which a frequent label would queue up for.
  __device__ static Cell claim_place(const Runs& runs, Cell run) {
    const unsigned peers = __match_any_sync(__activemask(), run);
    const unsigned lane = threadIdx.x % warp_threads;
    const unsigned earlier = __popc(peers & ((1U << lane) - 1));
    Cell place = earlier == 0 ? atomicAdd(&runs.filled[run], __popc(peers)) : 0;
    place = __shfl_sync(peers, place, __ffs(peers) - 1) + earlier + runs.starts[run];
    return place < runs.starts[run + 1] ? place : no_cell;
  }

  const TableTerms& terms_;
  std::uint32_t gathered_ = 0;
};

}  // namespace

const void* record_gather_kernel() {
  return record_kernel_for<Gatherer>();
}

}  // namespace cohist::kernels::gpu
