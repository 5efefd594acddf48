// Quantiles of short rows. A *team* of threads holds a row in its registers, and sorts it with
// Batcher's bitonic network, most of whose steps stay within a thread.
#include "kernels/gpu/read_rows.cuh"

namespace cohist::kernels::gpu {
namespace {

// A row's word counts its values in the low half, and the NaNs among them in the high one.
constexpr std::uint32_t one_nan = 1U << 16;

/// A thread's neighbouring places in a row.
template <class Key, unsigned count>
struct Run {
  /// Each thread has a column of the block's shared memory.
  __device__ static Key& shared(unsigned thread, unsigned index) {
    return reinterpret_cast<Key*>(table_words)[index * blockDim.x + thread];
  }

  __device__ void share() const {
    __syncthreads();
#pragma unroll
    for (unsigned index = 0; index < count; ++index) shared(threadIdx.x, index) = keys[index];
    __syncthreads();
  }

  /// Orders each key with the one whose index differs in these bits.
  template <unsigned bits>
  __device__ void order_within() {
#pragma unroll
    for (unsigned index = 0; index < count; ++index) {
      if (index > (index ^ bits)) continue;
      const Key one = keys[index];
      keys[index] = min(one, keys[index ^ bits]);
      keys[index ^ bits] = max(one, keys[index ^ bits]);
    }
  }

  template <unsigned step>
  __device__ void merge_within() {
    if constexpr (step > 0) {
      order_within<step>();
      merge_within<step / 2>();
    }
  }

  /// A merge's first step compares mirror images, so that every part is sorted upwards.
  template <unsigned size>
  __device__ void sort_within() {
    if constexpr (size > 1) {
      sort_within<size / 2>();
      order_within<size - 1>();
      merge_within<size / 4>();
    }
  }

  /// The same with the thread whose number differs in these bits.
  template <bool mirrors>
  __device__ void order_across(unsigned bits) {
    const unsigned partner = threadIdx.x ^ bits;
    const bool is_low = threadIdx.x < partner;
    const auto keep = [&](Key& own, Key other) { own = (other < own) == is_low ? other : own; };
    if (bits >= warp_threads) {
      share();
#pragma unroll
      for (unsigned index = 0; index < count; ++index)
        keep(keys[index], shared(partner, mirrors ? count - 1 - index : index));
      return;
    }
#pragma unroll
    for (unsigned index = 0; index < count / 2; ++index) {
      const Key early = __shfl_xor_sync(~0U, keys[index], bits);
      const Key late = __shfl_xor_sync(~0U, keys[count - 1 - index], bits);
      keep(keys[index], mirrors ? late : early);
      keep(keys[count - 1 - index], mirrors ? early : late);
    }
  }

  __device__ void sort(unsigned team) {
    sort_within<count>();
    for (unsigned size = 2; size <= team; size *= 2) {
      order_across<true>(size - 1);
      for (unsigned step = size / 4; step > 0; step /= 2) order_across<false>(step);
      merge_within<count / 2>();
    }
  }

  Key keys[count];
};

template <class Key, unsigned count>
__global__ void __launch_bounds__(max_block_threads)
    sort_rows(const __grid_constant__ RowTask task,
              const __grid_constant__ KernelArguments arguments) {
  if (blockIdx.x == 0 && threadIdx.x == 0) arguments.times->start = support::nanoseconds();
  fetch_layout({task.layout});
  using Own = Run<Key, count>;
  const RowQuantiles& wanted = task.wanted;
  auto* const sizes = reinterpret_cast<std::uint32_t*>(&Own::shared(0, count));
  const unsigned team = task.sorted_length / count;
  const unsigned block_rows = blockDim.x / team;
  std::uint32_t empty_rows = 0;

  for (std::uint64_t first = task.rows.begin + std::uint64_t{blockIdx.x} * block_rows;
       first < task.rows.end; first += std::uint64_t{gridDim.x} * block_rows) {
    const RowReader<Key> reader(task,
                                support::lesser(first + threadIdx.x / team, task.rows.end - 1));
    Own run;
    const std::uint32_t present = reader.read(threadIdx.x & (team - 1), team, run.keys);
    std::uint32_t size = __popc(present);
#pragma unroll
    for (unsigned index = 0; index < count; ++index)
      size += (present >> index & 1) != 0 && reader.is_nan(run.keys[index]) ? one_nan : 0;
    run.sort(team);
    __syncthreads();
    if (threadIdx.x < block_rows) sizes[threadIdx.x] = 0;
    run.share();
    atomicAdd(&sizes[threadIdx.x / team], size);
    __syncthreads();

    for (unsigned result = threadIdx.x; result < block_rows * wanted.count; result += blockDim.x) {
      const unsigned own = result & (block_rows - 1);
      const unsigned quantile = result / block_rows;
      const std::uint64_t row = first + own;
      if (row >= task.rows.end) continue;
      const RaggedRow ragged = wanted.ragged != nullptr ? wanted.ragged[row] : RaggedRow{};
      if (ragged.length > task.sorted_length) continue;
      const std::uint32_t values = sizes[own] % one_nan;
      const std::uint32_t nans = sizes[own] / one_nan;
      empty_rows += quantile == 0 && wanted.rule.is_empty(values, nans) ? 1 : 0;
      const Position at = wanted.position(quantile, wanted.rule.ranked(values, nans), ragged.rank);
      const auto key_at = [&](unsigned rank) {
        return Own::shared(own * team + rank / count, rank % count);
      };
      store_result(task, arguments.table.totals, quantile * wanted.rows + row, key_at(at.low),
                   key_at(at.high), at.gamma);
    }
  }
  if (empty_rows > 0) add_to_total(arguments.table.totals, wanted.result_words, empty_rows);
  if (threadIdx.x == 0) arguments.times->end = support::nanoseconds();
}

}  // namespace

const void* sort_rows_kernel(bool is_wide, unsigned thread_keys) {
  const auto kernel_for = [&]<class Key>(Key) {
    return reinterpret_cast<const void*>(thread_keys == least_sorted_keys
                                             ? &sort_rows<Key, least_sorted_keys>
                                             : &sort_rows<Key, most_sorted_bytes / sizeof(Key)>);
  };
  return is_wide ? kernel_for(std::uint64_t{}) : kernel_for(std::uint32_t{});
}

}  // namespace cohist::kernels::gpu
