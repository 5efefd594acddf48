// Selecting ranks from short rows. A block sorts a tile of rows in shared memory.
#include "kernels/gpu/record_kernel.cuh"

namespace cohist::kernels::gpu {
namespace {

// A row's word of `gaps` counts its masked values in the low half, and its NaNs in the high one.
constexpr std::uint32_t one_masked = 1;
constexpr std::uint32_t one_nan = 1U << 16;

template <class Bits>
__device__ Bits element(const Operand& operand, std::uint64_t record) {
  const std::byte* const place = operand.data + layout().shape.offset_of(record, operand.strides);
  const Bits bits = operand.aligned ? *reinterpret_cast<const Bits*>(place) : load<Bits>(place, 0);
  return operand.swap_bytes ? byte_swapped(bits) : bits;
}

/// A masked value gets a key that sorts last.
__device__ std::uint64_t read_key(std::uint64_t record, std::uint32_t& gaps) {
  for (unsigned mask = 0; mask < layout().mask_count; ++mask) {
    if ((element<std::uint8_t>(layout().mask(mask), record) != 0) == layout().mask_keeps[mask])
      continue;
    atomicAdd(&gaps, one_masked);
    return ~std::uint64_t{0};
  }
  std::uint64_t key = 0;
  with_bits_of(layout().weights(), [&]<class Bits>(Bits) {
    key = layout().values.keys.key(element<Bits>(layout().weights(), record));
  });
  if (key > layout().values.keys.last_number) atomicAdd(&gaps, one_nan);
  return key;
}

/// Batcher's bitonic sort of each run of `width` keys, a power of two.
__device__ void sort_runs(std::uint64_t* keys, std::uint32_t width) {
  for (std::uint32_t merged = 2; merged <= width; merged *= 2) {
    for (std::uint32_t step = merged / 2; step > 0; step /= 2) {
      __syncthreads();
      for (std::uint32_t pair = threadIdx.x; pair < max_sorted_keys / 2; pair += blockDim.x) {
        const std::uint32_t low = 2 * pair - (pair & (step - 1));
        // A merge's first step compares mirror images, so that every run is sorted upwards.
        const std::uint32_t high = 2 * step == merged ? low ^ (merged - 1) : low + step;
        const std::uint64_t one = keys[low];
        const std::uint64_t other = keys[high];
        keys[low] = support::lesser(one, other);
        keys[high] = support::greater(one, other);
      }
    }
  }
  __syncthreads();
}

/// Takes the rows that begin among the launch's records.
__global__ void __launch_bounds__(max_block_threads)
    select_rows(const __grid_constant__ RankTable table,
                const __grid_constant__ KernelArguments arguments) {
  if (blockIdx.x == 0 && threadIdx.x == 0) arguments.times->start = support::nanoseconds();
  fetch_layout(table.source);
  auto* const keys = reinterpret_cast<std::uint64_t*>(table_words);
  auto* const gaps = reinterpret_cast<std::uint32_t*>(keys + max_sorted_keys);
  const std::uint64_t length = layout().segment_records.value();
  const std::uint32_t width_log2 = 32 - __clz(static_cast<int>(length - 1));
  const std::uint32_t tile_rows = max_sorted_keys >> width_log2;
  const std::uint32_t row_words = RowRanks::leading_words + table.count;
  const std::uint64_t end = support::divide_up(table.source.first + arguments.count, length);

  for (std::uint64_t first =
           support::divide_up(table.source.first, length) + blockIdx.x * tile_rows;
       first < end; first += gridDim.x * tile_rows) {
    const auto rows =
        static_cast<std::uint32_t>(support::lesser<std::uint64_t>(tile_rows, end - first));
    for (std::uint32_t row = threadIdx.x; row < rows; row += blockDim.x) gaps[row] = 0;
    __syncthreads();
    for (std::uint32_t place = threadIdx.x; place < max_sorted_keys; place += blockDim.x) {
      const std::uint32_t row = place >> width_log2;
      const std::uint32_t index = place - (row << width_log2);
      keys[place] = row < rows && index < length
                        ? read_key((first + row) * length + index, gaps[row])
                        : ~std::uint64_t{0};
    }
    sort_runs(keys, 1U << width_log2);
    for (std::uint32_t word = threadIdx.x; word < rows * row_words; word += blockDim.x) {
      const std::uint32_t row = word / row_words;
      const std::uint32_t index = word % row_words;
      const auto values = static_cast<std::uint32_t>(length) - gaps[row] % one_nan;
      const std::uint32_t nans = gaps[row] / one_nan;
      const std::uint32_t ranked = values - (table.skips_nan ? nans : 0);
      std::uint64_t& total = arguments.table.totals[first * row_words + word];
      if (index < RowRanks::leading_words) {
        total = index == 0 ? values : nans;
      } else if (ranked > 0) {
        const std::uint64_t lacking = length - ranked;
        total = keys[(row << width_log2) +
                     table.ranks[lacking * table.count + index - RowRanks::leading_words]];
      }
    }
    __syncthreads();
  }
  if (threadIdx.x == 0) arguments.times->end = support::nanoseconds();
}

}  // namespace

const void* select_rows_kernel() {
  return reinterpret_cast<const void*>(&select_rows);
}

}  // namespace cohist::kernels::gpu
