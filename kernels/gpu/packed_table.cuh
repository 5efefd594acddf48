// Histograms that fit in shared memory only with 16-bit counters, such as 65,536 bins.
#pragma once

#include "kernels/gpu/block.cuh"

namespace cohist::kernels::gpu {

/// Two counters to a word. The thread whose addition wraps one sees that in the old value, and
/// makes up for it in the totals. The hardware does not merge such additions to one address, so
/// each thread has a spare word after the table, which stands in for the cell that it meets most.
/// And in an image most samples are near each other, so a window of cells has plain counters too.
/// If probes find most samples there, a warp uses it whenever all of its own are.
class PackedTable {
 public:
  static constexpr std::uint32_t capacity = 1U << 30;

  __device__ explicit PackedTable(const TableTerms& terms)
      : terms_(terms), spare_cell_(2 * (words() + threadIdx.x)) {}

  template <class Probe>
  __device__ void clear(const Probe& probe) {
    const std::uint32_t all_words = words() + blockDim.x + terms_.window;
    for (std::uint32_t word = threadIdx.x; word < all_words; word += blockDim.x)
      table_words[word] = 0;
    __shared__ Cell start;
    const Cell probed = probe();
    if (threadIdx.x == 0) start = max(probed, terms_.window / 2) - terms_.window / 2;
    __syncthreads();
    const auto outside =
        static_cast<unsigned>(__syncthreads_count(probed - start >= terms_.window));
    window_start_ = outside * 64 <= blockDim.x && terms_.window > 0 ? start : no_cell;
  }

  template <unsigned count>
  __device__ void add(const Cell (&cells)[count]) {
    if (window_start_ != no_cell && add_in_window(cells)) return;
    if (cells[0] == cells[count - 1] && cells[0] != hot_cell_) [[unlikely]] {
      empty_spare();
      hot_cell_ = cells[0];
    }
    std::uint32_t old[count];
    std::uint32_t any_old = 0;
#pragma unroll
    for (unsigned index = 0; index < count; ++index) {
      const Cell cell = cells[index] == hot_cell_ ? spare_cell_ : cells[index];
      old[index] = atomicAdd(&table_words[cell / 2], cell % 2 * 0xffff + 1);
      any_old |= old[index];
    }
    if ((any_old & 0x80008000) == 0) [[likely]]
      return;  // no counter is even half full
#pragma unroll
    for (unsigned index = 0; index < count; ++index) {
      if (cells[index] != hot_cell_) check_wrap(cells[index], old[index], 1);
    }
    if (table_words[spare_cell_ / 2] >= 0x8000) empty_spare();
  }

  __device__ void flush() {
    empty_spare();
    __syncthreads();
    for (Cell cell = threadIdx.x; cell < 2 * words(); cell += blockDim.x) {
      const std::uint32_t count = half_of(table_words[cell / 2], cell);
      if (count != 0) add_to_total(terms_.totals, cell, count);
    }
    for (Cell offset = threadIdx.x; offset < terms_.window; offset += blockDim.x) {
      if (window()[offset] != 0)
        add_to_total(terms_.totals, window_start_ + offset, window()[offset]);
    }
  }

 private:
  [[nodiscard]] __device__ std::uint32_t* window() const {
    return table_words + words() + blockDim.x;
  }

  template <unsigned count>
  __device__ bool add_in_window(const Cell (&cells)[count]) {
    const Cell start = window_start_;
    Cell farthest = 0;
#pragma unroll
    for (const Cell cell : cells) farthest = max(farthest, cell - start);
    if (!__all_sync(__activemask(), farthest < terms_.window)) return false;
#pragma unroll
    for (const Cell cell : cells) atomicAdd(window() + (cell - start), 1U);
    return true;
  }

  [[nodiscard]] __device__ std::uint32_t words() const {
    return (terms_.cells + 1) / 2;
  }

  __device__ static std::uint32_t half_of(std::uint32_t word, Cell cell) {
    return word >> (cell % 2 * 16) & 0xffff;
  }

  __device__ void empty_spare() {
    const std::uint32_t count = table_words[spare_cell_ / 2];
    if (count == 0) return;
    table_words[spare_cell_ / 2] = 0;
    check_wrap(hot_cell_, atomicAdd(&table_words[hot_cell_ / 2], count << (hot_cell_ % 2 * 16)),
               count);
  }

  __device__ void check_wrap(Cell cell, std::uint32_t old_word, std::uint32_t added) const {
    if (half_of(old_word, cell) + added > 0xffff) make_up(terms_.totals, cell, old_word);
  }

  __device__ __noinline__ static void make_up(std::uint64_t* totals, Cell wrapped,
                                              std::uint32_t old_word) {
    add_to_total(totals, wrapped, 0x10000);
    if (wrapped % 2 != 0) return;
    // The carry gave the upper counter one too many, and may have wrapped it in turn.
    add_to_total(totals, wrapped + 1, old_word >> 16 == 0xffff ? 0xffff : ~std::uint64_t{0});
  }

  const TableTerms& terms_;
  Cell spare_cell_;
  Cell hot_cell_ = 0;
  Cell window_start_ = no_cell;  // which says that it is not used
};

}  // namespace cohist::kernels::gpu
