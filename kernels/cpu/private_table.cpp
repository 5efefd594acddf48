#include "kernels/cpu/private_table.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <optional>
#include <utility>

namespace cohist::kernels::cpu {
namespace {

// Eight copies hide the wait for a store completely. More than fit in half of a 32 or 48 KiB L1
// cache cost more in misses than they save.
constexpr std::size_t max_copies = 8;
constexpr std::size_t copies_budget_bytes = std::size_t{20} << 10;

/// An odd number of cache lines, so that one cell's copies fall in different cache sets.
constexpr std::size_t stride_for(std::size_t cells) {
  return (support::divide_up<std::size_t>(cells + spare_cells, 16) | 1) * 16;
}

// From here on the wide counters leave the L1 cache.
constexpr Cell least_narrow_cells = 12'288;

constexpr std::size_t probes = 8;
constexpr std::size_t probe_step = block_samples / probes - 1;

/// Each load takes a Word, which holds one index or two.
template <class Index, class Word>
[[gnu::always_inline]] inline std::uint32_t index_at(const std::byte* indices, std::size_t turn) {
  if (sizeof(Index) == sizeof(Word)) return load<Index>(indices, turn);
  return load<std::uint32_t>(indices, turn / 2) >> turn % 2 * 16 & 0xffff;
}

/// Calls add(turn, index) for each index, where the turns go from 0 to 7.
template <class Index, class Word, class Add>
[[gnu::always_inline]] inline void for_each_index(const std::byte* indices, std::size_t count,
                                                  Prefetcher ahead, const Add& add) {
  const std::byte* const end = indices + count * sizeof(Index);
  for (; end - indices >= std::ptrdiff_t{8 * sizeof(Index)}; indices += 8 * sizeof(Index)) {
    ahead.pass_eight();
    // Loading the indices first spares each load a check against the stores before it.
    std::array<std::size_t, 8> batch{};
#pragma GCC unroll 8
    for (std::size_t turn = 0; turn < 8; ++turn) batch[turn] = index_at<Index, Word>(indices, turn);
#pragma GCC unroll 8
    for (std::size_t turn = 0; turn < 8; ++turn) add(turn, batch[turn]);
  }
  for (; indices != end; indices += sizeof(Index)) add(0, load<Index>(indices, 0));
}

// These two are not inlined, so that each loop has all the registers.

template <class Index, class Word, std::size_t copies>
[[gnu::noinline]] void increment_copies(std::uint32_t* counters, std::size_t stride,
                                        const std::byte* indices, std::size_t count,
                                        Prefetcher ahead) {
  std::array<std::uint32_t*, copies> tables{};
  for (std::size_t copy = 0; copy < copies; ++copy) tables[copy] = counters + copy * stride;
  for_each_index<Index, Word>(indices, count, ahead, [&](std::size_t turn, std::size_t index) {
    ++tables[turn % copies][index];
  });
}

template <class Index, class Word>
[[gnu::noinline]] void increment_narrow(std::uint8_t* narrow, std::uint32_t* wide,
                                        const std::byte* indices, std::size_t count,
                                        Prefetcher ahead) {
  for_each_index<Index, Word>(indices, count, ahead, [=](std::size_t, std::size_t index) {
    if (++narrow[index] == 0) [[unlikely]]
      wide[index] += 256;
  });
}

/// The hot index, if a few probes suggest that one makes up half of the block or more.
template <class Index>
std::optional<Index> hot_index(const std::byte* indices, std::size_t count) {
  if (count < block_samples) return std::nullopt;
  for (const Index candidate :
       {load<Index>(indices, 0), load<Index>(indices, block_samples / 2 + 1)}) {
    std::size_t hits = 0;
    for (std::size_t probe = 1; probe <= probes; ++probe) {
      hits += load<Index>(indices, probe * probe_step) == candidate ? 1U : 0U;
    }
    if (hits >= probes / 2) return candidate;
  }
  return std::nullopt;
}

/// Whether a few probes suggest that the wide counters in use fit the L1 cache, as with 12 bits of
/// a camera's 16. They are then quicker than narrow ones.
template <class Index>
bool are_close(const std::byte* indices, std::size_t count) {
  if (count < block_samples) return false;
  Index least = load<Index>(indices, 0);
  Index greatest = least;
  for (std::size_t probe = 1; probe <= probes; ++probe) {
    least = std::min(least, load<Index>(indices, probe * probe_step));
    greatest = std::max(greatest, load<Index>(indices, probe * probe_step));
  }
  return static_cast<Cell>(greatest - least) < least_narrow_cells / 2;
}

/// Desktop cores such as Alder Lake's lack AVX-512, but their larger L1 cache tells their age.
bool is_newer_core(InstructionSet set) {
  static const bool has_large_cache = sysconf(_SC_LEVEL1_DCACHE_SIZE) >= (48 << 10);
  return set == InstructionSet::avx512 || (set == InstructionSet::avx2 && has_large_cache);
}

}  // namespace

void PrivateTable::reset(Cell cells) {
  cells_ = cells;
  stride_ = stride_for(std::max<Cell>(cells, 256));  // room for any byte
  copies_ = std::bit_floor(
      std::clamp<std::size_t>(copies_budget_bytes / (stride_ * sizeof(Cell)), 1, max_copies));
  if (copies_ == 2) copies_ = 1;  // no quicker than one with its hot cell spread
  counters_.reserve(copies_ * stride_);
  counters_.assign(stride_, 0);
  narrow_.assign(cells >= least_narrow_cells ? stride_ : 0, 0);
}

/// The copies after the first are cleared on first use. Bit planes may never need them.
std::uint32_t* PrivateTable::all_copies() {
  counters_.resize(copies_ * stride_);
  return counters();
}

Copies PrivateTable::copies() {
  Copies copies{all_copies(), {}};
  for (std::size_t lane = 0; lane < Copies::strip_samples; ++lane)
    copies.starts[lane] = static_cast<Cell>((lane & (copies_ - 1)) * stride_);
  return copies;
}

template <class Index, class Word>
void PrivateTable::increment(const std::byte* indices, std::size_t count, Cell offset,
                             Prefetcher ahead) {
  std::uint32_t* const wide = all_copies() + offset;
  if (copies_ == 8) return increment_copies<Index, Word, 8>(wide, stride_, indices, count, ahead);
  if (copies_ == 4) return increment_copies<Index, Word, 4>(wide, stride_, indices, count, ahead);
  if (narrow_.empty() || are_close<Index>(indices, count))
    return increment_copies<Index, Word, 1>(wide, stride_, indices, count, ahead);
  increment_narrow<Index, Word>(narrow_.data() + offset, wide, indices, count, ahead);
}

void PrivateTable::add_cells(Cell* cells, std::size_t count, const BlockLoops& loops,
                             Prefetcher ahead) {
  const auto* const indices = reinterpret_cast<const std::byte*>(cells);
  const std::optional hot = copies_ == 1 ? hot_index<Cell>(indices, count) : std::nullopt;
  if (hot) loops.spread(cells, count, *hot, cells_);
  increment<Cell, Cell>(indices, count, 0, ahead);
  if (!hot) return;
  for (Cell spare = cells_; spare < cells_ + spare_cells; ++spare) {
    counters_[*hot] += std::exchange(counters_[spare], 0);
    if (!narrow_.empty()) counters_[*hot] += std::exchange(narrow_[spare], 0);
  }
}

bool PrivateTable::takes_shorts(const std::byte* shorts, std::size_t count) const {
  return copies_ > 1 || !hot_index<std::uint16_t>(shorts, count);
}

void PrivateTable::add_shorts(const std::byte* shorts, std::size_t count, Cell offset,
                              InstructionSet set, Prefetcher ahead) {
  // Older cores have few load units, and loading pairs leaves them to the counters. On newer ones
  // that is a tenth slower.
  if (is_newer_core(set))
    return increment<std::uint16_t, std::uint16_t>(shorts, count, offset, ahead);
  increment<std::uint16_t, std::uint32_t>(shorts, count, offset, ahead);
}

void PrivateTable::add_bytes(const std::byte* bytes, std::size_t count) {
  constexpr std::size_t stride = stride_for(256);
  static_assert(max_copies * stride * sizeof(Cell) <= copies_budget_bytes);
  std::uint32_t* const table = all_copies();
  const std::byte* const end = bytes + count;
  Prefetcher ahead(bytes, page_bytes, 1);
  for (; end - bytes >= 64; bytes += 64) {
    ahead.pass(64);
    for (std::size_t word = 0; word < 8; ++word) {
      const auto eight = load<std::uint64_t>(bytes, word);
      for (std::size_t copy = 0; copy < max_copies; ++copy) {
        ++table[copy * stride + (eight >> 8 * copy & 0xff)];
      }
    }
  }
  for (; bytes != end; ++bytes) ++table[std::to_integer<std::size_t>(*bytes)];
}

void PrivateTable::flush(Totals& totals, CellMap map, unsigned thread) {
  const std::size_t cells = cells_;
  for (std::size_t copy = 1; copy < counters_.size() / stride_; ++copy) {
    for (std::size_t cell = 0; cell < cells; ++cell) {
      counters_[cell] += counters_[copy * stride_ + cell];
    }
  }
  for (std::size_t cell = 0; cell < narrow_.size(); ++cell) counters_[cell] += narrow_[cell];
  totals.add({counters(), cells}, map, thread);
}

}  // namespace cohist::kernels::cpu
