// Copying the values of records into the runs of their cells.
#include "kernels/gpu/find_buckets.cuh"

namespace cohist::kernels::gpu {
namespace {

template <class Key>
class Gatherer {
 public:
  static constexpr bool is_direct = true;
  static constexpr std::uint32_t capacity = 1U << 30;

  __device__ explicit Gatherer(const TableTerms& terms) : terms_(terms) { fetch_brackets<Key>(); }

  template <class Probe>
  __device__ void clear(const Probe&) {}

  __device__ void add(const Tile& tile, const TileCells& groups) {
    const ValueStage& stage = layout().values;
    FoundBuckets<Key> found(tile, groups);
#pragma unroll
    for (Cell& cell : found.cells) {
      const Cell run = stage.runs.run_of(cell);
      cell = run == no_cell ? no_cell : claim_place(stage.runs, run);
    }
    with_bits_of(layout().numbers(), [&]<class Bits>(Bits) {
#pragma unroll
      for (unsigned index = 0; index < thread_records; ++index) {
        if (found.cells[index] == no_cell) continue;
        reinterpret_cast<Bits*>(stage.runs.values)[found.cells[index]] =
            stage.keys.bits(static_cast<Bits>(found.keys[index]));
        ++gathered_;
      }
    });
    if (!layout().weighs_values) return;
    with_bits_of(layout().weights(), [&]<class Bits>(Bits) {
      const Group<Bits> weights = tile.read<Bits>(layout().weights());
#pragma unroll
      for (unsigned index = 0; index < thread_records; ++index) {
        if (found.cells[index] != no_cell)
          reinterpret_cast<Bits*>(stage.runs.weights)[found.cells[index]] = weights[index];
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
    Cell place =
        earlier == 0 ? atomicAdd(&runs.filled[run * runs.filled_step()], __popc(peers)) : 0;
    place = __shfl_sync(peers, place, __ffs(peers) - 1) + earlier + runs.starts[run];
    return place < runs.starts[run + 1] ? place : no_cell;
  }

  const TableTerms& terms_;
  std::uint32_t gathered_ = 0;
};

}  // namespace

const void* record_gather_kernel(bool is_wide) {
  return is_wide ? record_kernel_for<Gatherer<std::uint64_t>>()
                 : record_kernel_for<Gatherer<std::uint32_t>>();
}

}  // namespace cohist::kernels::gpu
