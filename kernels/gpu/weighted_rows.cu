// The weighted quantiles of rows. A block takes one quantile of one row. It halves the range of
// keys that has it, and reads the row from the cache for each step.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

#include "kernels/gpu/read_rows.cuh"
#include "kernels/weighted_row.hpp"

namespace cohist::kernels::gpu {
namespace {

namespace cg = cooperative_groups;

/// Gives all threads of the block what they have together.
template <class T, class Join>
__device__ T join_all(T own, const Join& join) {
  __shared__ std::uint64_t room[max_block_threads / warp_threads * sizeof(T) / 8];
  const auto warp = cg::tiled_partition<warp_threads>(cg::this_thread_block());
  own = cg::reduce(warp, own, join);
  if (blockDim.x == warp_threads) return own;
  auto* const by_warp = reinterpret_cast<T*>(room);
  __syncthreads();
  if (warp.thread_rank() == 0) by_warp[warp.meta_group_rank()] = own;
  __syncthreads();
  return cg::reduce(
      warp, warp.thread_rank() < warp.meta_group_size() ? by_warp[warp.thread_rank()] : T{}, join);
}

/// Calls visit(key, weight) for this thread's part of the unmasked records.
template <class Key, class Visit>
__device__ void for_each_record(const RowReader<Key>& reader, const Visit& visit) {
  for (std::uint32_t first = threadIdx.x; first < reader.length;
       first += weighted_thread_records * blockDim.x) {
    Key keys[weighted_thread_records];
    double weights[weighted_thread_records];
    const std::uint32_t present = reader.read(first, blockDim.x, keys);
    reader.read_weights(first, blockDim.x, present, weights);
#pragma unroll
    for (unsigned index = 0; index < weighted_thread_records; ++index) {
      if ((present >> index & 1) != 0) visit(keys[index], weights[index]);
    }
  }
}

/// The weight up to some key, and the nearest keys on its two sides that have any.
template <class Key>
struct Cut {
  CutWeight weight{};
  Key last_before = 0;
  Key first_after = Keys<Key>::all_bits;
};

template <class Key>
__device__ __noinline__ Cut<Key> cut_at(Key last, const RowReader<Key>& reader, WeightCutter cutter,
                                        bool skips_nan) {
  Cut<Key> own;
  for_each_record(reader, [&](Key key, double weight) {
    if (weight == 0 || (skips_nan && reader.is_nan(key))) return;
    if (key > last) return void(own.first_after = support::lesser(own.first_after, key));
    own.weight += cutter(weight);
    own.last_before = support::greater(own.last_before, key);
  });
  return join_all(own, [](Cut<Key> one, const Cut<Key>& other) {
    one.weight += other.weight;
    return Cut<Key>{one.weight, support::greater(one.last_before, other.last_before),
                    support::lesser(one.first_after, other.first_after)};
  });
}

template <class Key>
__device__ RowSurvey survey(const RowReader<Key>& reader, Nans nans) {
  RowSurvey own;
  for_each_record(reader,
                  [&](Key key, double weight) { own.add(reader.is_nan(key), weight, nans); });
  return join_all(own, [](const RowSurvey& one, const RowSurvey& other) {
    return RowSurvey{one.values + other.values, one.nans + other.nans, one.refused + other.refused,
                     support::greater(one.greatest, other.greatest)};
  });
}

template <class Key>
__global__ void __launch_bounds__(max_block_threads)
    weighted_rows(const __grid_constant__ RowTask task,
                  const __grid_constant__ KernelArguments arguments) {
  if (blockIdx.x == 0 && threadIdx.x == 0) arguments.times->start = support::nanoseconds();
  fetch_layout({task.layout});
  const RowQuantiles& wanted = task.wanted;
  const bool skips_nan = wanted.rule.nans == Nans::skipped;
  for (std::uint64_t item = blockIdx.x; item < task.rows.size() * wanted.count; item += gridDim.x) {
    const std::uint64_t row = task.rows.begin + item / wanted.count;
    const auto quantile = static_cast<std::uint32_t>(item % wanted.count);
    const RowReader<Key> reader(task, row);
    const RowSurvey all = survey(reader, wanted.rule.nans);
    RowTally tally = all.tally(wanted.rule);
    const bool has_rank = tally == RowTally::none && wanted.rule.ranked(all.values, all.nans) > 0;
    Key first = 0;
    if (has_rank) {
      const WeightCutter cutter(all.greatest);
      const Cut<Key> whole = cut_at(reader.gap, reader, cutter, skips_nan);
      Key last = whole.last_before;
      Unsigned128 before = 0;
      Unsigned128 after = whole.weight.value();
      const WeightGoal goal(quantile == 0 ? wanted.first_q : wanted.q[quantile], after, all.values);
      while (first < last) {  // each step takes away at least half
        const Cut<Key> cut = cut_at<Key>(first + (last - first) / 2, reader, cutter, skips_nan);
        const bool is_reached = cut.weight.value() >= goal.weight;
        (is_reached ? after : before) = cut.weight.value();
        (is_reached ? last : first) = is_reached ? cut.last_before : cut.first_after;
      }
      if (!goal.is_certain(before, after)) tally = RowTally::doubtful;
    }
    if (threadIdx.x > 0) continue;
    store_result(task, arguments.table.totals, quantile * wanted.rows + row, first, first,
                 has_rank ? 0 : NAN);
    if (tally != RowTally::none && (quantile == 0 || has_rank))
      add_to_total(arguments.table.totals, wanted.word_of(tally), 1);
  }
  if (threadIdx.x == 0) arguments.times->end = support::nanoseconds();
}

}  // namespace

const void* weighted_rows_kernel(bool is_wide) {
  return is_wide ? reinterpret_cast<const void*>(&weighted_rows<std::uint64_t>)
                 : reinterpret_cast<const void*>(&weighted_rows<std::uint32_t>);
}

}  // namespace cohist::kernels::gpu
