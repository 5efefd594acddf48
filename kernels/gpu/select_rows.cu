// Quantiles of long rows. A block finds one quantile of one row by a radix select: it cuts a range
// of keys into buckets, counts those, and goes on with the bucket that has the rank. Once few keys
// are left, it copies them to shared memory and reads the row no more.
#include <cub/block/block_scan.cuh>

#include "kernels/gpu/read_rows.cuh"

namespace cohist::kernels::gpu {
namespace {

constexpr unsigned buckets_log2 = 11;
constexpr unsigned most_copied = 2048;
constexpr unsigned keys_at_once = 8;

template <class Key, unsigned threads>
class Selector {
 public:
  using Atomic = std::conditional_t<sizeof(Key) == 4, unsigned, unsigned long long>;
  using Scan = cub::BlockScan<std::uint32_t, threads, cub::BLOCK_SCAN_WARP_SCANS>;

  /// What the threads tell each other after a pass.
  struct Found {
    Atomic least = ~Atomic{0};
    Atomic greatest = 0;
    std::uint32_t values = 0;
    std::uint32_t nans = 0;
    std::uint32_t bucket = 0;
    std::uint32_t below = 0;
  };

  struct Shared {
    Key copied[most_copied];
    std::uint32_t counts[1 << buckets_log2];
    typename Scan::TempStorage scan;
    cub::Uninitialized<Found> found;
  };

  __device__ Selector(const RowReader<Key>& reader, Shared& shared)
      : reader_(reader), shared_(shared), found_(shared.found.Alias()) {}

  /// The first pass. NaNs are left out of the range, unless they `are_ranked`.
  __device__ Found measure(bool are_ranked) {
    const Found all = pass([&](Key key, Found& own) {
      const bool is_nan = reader_.is_nan(key);
      ++own.values;
      own.nans += is_nan ? 1 : 0;
      own.least = min(own.least, Atomic{key});
      own.greatest = max(own.greatest, is_nan && !are_ranked ? Atomic{0} : Atomic{key});
    });
    first_ = all.least;
    last_ = all.greatest;
    inside_ = all.values;
    return all;
  }

  /// Until the range has one key, or the two ranks fall apart.
  __device__ void select(const Position& position, Key& low, Key& high) {
    auto rank = static_cast<std::uint32_t>(position.low);
    while (first_ < last_) {
      if (!is_copied_ && inside_ <= most_copied) copy();
      const unsigned width = 64 - __clzll(static_cast<long long>(std::uint64_t{last_ - first_}));
      const unsigned shift = width - min(width, buckets_log2);
      const Found wanted = find_bucket(rank, shift);
      rank -= wanted.below;
      inside_ = wanted.values;
      first_ += Key{wanted.bucket} << shift;
      last_ = first_ + min(last_ - first_, (Key{1} << shift) - 1);
      if (rank + 1 < inside_) continue;
      const Found beside = pass([&](Key key, Found& own) {
        own.greatest = max(own.greatest, key <= last_ ? Atomic{key} : Atomic{0});
        own.least = min(own.least, key > last_ ? Atomic{key} : ~Atomic{0});
      });
      low = beside.greatest;
      high = position.high > position.low ? beside.least : low;
      return;
    }
    low = high = first_;
  }

 private:
  template <class Visit>
  __device__ void for_each_key(const Visit& visit) const {
    for (std::uint32_t index = threadIdx.x; index < copied_; index += threads)
      visit(shared_.copied[index]);
    for (std::uint32_t first = threadIdx.x; !is_copied_ && first < reader_.length;
         first += threads * keys_at_once) {
      Key keys[keys_at_once];
      const std::uint32_t present = reader_.read(first, threads, keys);
#pragma unroll
      for (unsigned index = 0; index < keys_at_once; ++index) {
        if ((present >> index & 1) != 0) visit(keys[index]);
      }
    }
  }

  __device__ void begin_pass() const {
    __syncthreads();
    if (threadIdx.x == 0) found_ = {};
    __syncthreads();
  }

  /// Adds up what visit(key, Found&) notes in each thread.
  template <class Visit>
  __device__ Found pass(const Visit& visit) const {
    begin_pass();
    Found own;
    for_each_key([&](Key key) { visit(key, own); });
    for (unsigned step = 1; step < warp_threads; step *= 2) {
      own.least = min(own.least, __shfl_xor_sync(~0U, own.least, step));
      own.greatest = max(own.greatest, __shfl_xor_sync(~0U, own.greatest, step));
      own.values += __shfl_xor_sync(~0U, own.values, step);
      own.nans += __shfl_xor_sync(~0U, own.nans, step);
    }
    if (threadIdx.x % warp_threads == 0) {
      atomicMin(&found_.least, own.least);
      atomicMax(&found_.greatest, own.greatest);
      atomicAdd(&found_.values, own.values);
      atomicAdd(&found_.nans, own.nans);
    }
    __syncthreads();
    return found_;
  }

  [[nodiscard]] __device__ bool is_inside(Key key) const {
    return key - first_ <= last_ - first_;
  }

  __device__ void copy() {
    begin_pass();
    for_each_key([&](Key key) {
      // The remainder only matters if another kernel is writing to the row.
      if (is_inside(key)) shared_.copied[atomicAdd(&found_.values, 1) % most_copied] = key;
    });
    __syncthreads();
    copied_ = min(found_.values, most_copied);
    is_copied_ = true;
  }

  __device__ Found find_bucket(std::uint32_t rank, unsigned shift) const {
    constexpr unsigned each = (1 << buckets_log2) / threads;
    for (unsigned bucket = threadIdx.x; bucket < 1 << buckets_log2; bucket += threads)
      shared_.counts[bucket] = 0;
    begin_pass();
    for_each_key([&](Key key) {
      if (is_inside(key)) atomicAdd(&shared_.counts[(key - first_) >> shift], 1);
    });
    __syncthreads();
    const std::uint32_t* const counts = &shared_.counts[threadIdx.x * each];
    std::uint32_t own = 0;
    for (unsigned index = 0; index < each; ++index) own += counts[index];
    std::uint32_t below = 0;
    Scan(shared_.scan).ExclusiveSum(own, below);
    if (rank - below < own) {
      unsigned index = 0;
      while (rank - below >= counts[index]) below += counts[index++];
      found_ = {.values = counts[index], .bucket = threadIdx.x * each + index, .below = below};
    }
    __syncthreads();
    return found_;
  }

  const RowReader<Key>& reader_;
  Shared& shared_;
  Found& found_;
  Key first_ = 0;  // of the range that has the rank
  Key last_ = 0;
  std::uint32_t inside_ = 0;
  std::uint32_t copied_ = 0;
  bool is_copied_ = false;
};

template <class Key, unsigned threads>
__global__ void __launch_bounds__(threads, max_block_threads / threads)
    select_rows(const __grid_constant__ RowTask task,
                const __grid_constant__ KernelArguments arguments) {
  __shared__ typename Selector<Key, threads>::Shared shared;
  if (blockIdx.x == 0 && threadIdx.x == 0 && task.sorted_length == 0)
    arguments.times->start = support::nanoseconds();
  fetch_layout({task.layout});
  const RowQuantiles& wanted = task.wanted;
  for (std::uint64_t item = blockIdx.x; item < task.rows.size() * wanted.count; item += gridDim.x) {
    const std::uint64_t row = task.rows.begin + item / wanted.count;
    if (task.sorted_length > 0 && wanted.ragged[row].length <= task.sorted_length) continue;
    const auto quantile = static_cast<std::uint32_t>(item % wanted.count);
    const RowReader<Key> reader(task, row);
    Selector<Key, threads> selector(reader, shared);
    const auto all = selector.measure(wanted.rule.nans == Nans::sorted_last);
    const std::uint64_t ranked = wanted.rule.ranked(all.values, all.nans);
    const Position position = wanted.position(quantile, ranked, reader.rank);
    Key low = 0;
    Key high = 0;
    if (ranked > 0) selector.select(position, low, high);
    if (threadIdx.x > 0) continue;
    store_result(task, arguments.table.totals, quantile * wanted.rows + row, low, high,
                 position.gamma);
    if (quantile == 0 && wanted.rule.is_empty(all.values, all.nans))
      add_to_total(arguments.table.totals, wanted.result_words, 1);
  }
  if (threadIdx.x == 0) arguments.times->end = support::nanoseconds();
}

}  // namespace

const void* select_rows_kernel(bool is_wide, unsigned block_threads) {
  const auto kernel_for = [&]<class Key>(Key) {
    return reinterpret_cast<const void*>(block_threads == least_row_threads
                                             ? &select_rows<Key, least_row_threads>
                                             : &select_rows<Key, max_block_threads>);
  };
  return is_wide ? kernel_for(std::uint64_t{}) : kernel_for(std::uint32_t{});
}

}  // namespace cohist::kernels::gpu
