#include "kernels/cpu/private_table.hpp"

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

template <std::size_t copies>
void increment(std::uint32_t* counters, std::size_t stride, const Cell* cells, std::size_t count,
               Prefetcher ahead) {
  std::array<std::uint32_t*, copies> tables{};
  for (std::size_t copy = 0; copy < copies; ++copy) tables[copy] = counters + copy * stride;
  const Cell* const end = cells + count;
  for (; end - cells >= 8; cells += 8) {
    ahead.pass_eight();
    // Loading the cells first spares each load a check against the stores before it.
    std::array<Cell, 8> batch{};
    for (std::size_t index = 0; index < 8; ++index) batch[index] = cells[index];
    for (std::size_t index = 0; index < 8; ++index) ++tables[index % copies][batch[index]];
  }
  for (; cells != end; ++cells) ++counters[*cells];
}

/// The hot cell, if a few probes suggest that one cell holds half of the block or more.
std::optional<Cell> hot_cell(const Cell* cells, std::size_t count) {
  constexpr std::size_t probes = 8;
  if (count < block_samples) return std::nullopt;
  for (const Cell candidate : {cells[0], cells[block_samples / 2 + 1]}) {
    std::size_t hits = 0;
    for (std::size_t probe = 1; probe <= probes; ++probe) {
      hits += cells[probe * (block_samples / probes - 1)] == candidate ? 1U : 0U;
    }
    if (hits >= probes / 2) return candidate;
  }
  return std::nullopt;
}

}  // namespace

void PrivateTable::reset(Cell cells) {
  cells_ = cells;
  stride_ = stride_for(std::max<Cell>(cells, 256));  // room for any byte
  copies_ = std::bit_floor(
      std::clamp<std::size_t>(copies_budget_bytes / (stride_ * sizeof(Cell)), 1, max_copies));
  if (copies_ == 2) copies_ = 1;  // no quicker than one with its hot cell spread
  counters_.assign(copies_ * stride_, 0);
}

void PrivateTable::add_cells(Cell* cells, std::size_t count, const BlockLoops& loops,
                             Prefetcher ahead) {
  if (copies_ == 8) return increment<8>(counters(), stride_, cells, count, ahead);
  if (copies_ == 4) return increment<4>(counters(), stride_, cells, count, ahead);
  const std::optional<Cell> hot = hot_cell(cells, count);
  if (hot) loops.spread(cells, count, *hot, cells_);
  increment<1>(counters(), stride_, cells, count, ahead);
  if (!hot) return;
  for (Cell spare = cells_; spare < cells_ + spare_cells; ++spare) {
    counters_[*hot] += std::exchange(counters_[spare], 0);
  }
}

void PrivateTable::add_bytes(const std::byte* bytes, std::size_t count) {
  constexpr std::size_t stride = stride_for(256);
  static_assert(max_copies * stride * sizeof(Cell) <= copies_budget_bytes);
  std::uint32_t* const table = counters();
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

void PrivateTable::flush(Totals& totals, Window window, unsigned thread) {
  const std::size_t cells = cells_;
  for (std::size_t copy = 1; copy < copies_; ++copy) {
    for (std::size_t cell = 0; cell < cells; ++cell) {
      counters_[cell] += counters_[copy * stride_ + cell];
    }
  }
  totals.add({counters(), cells}, window, thread);
}

}  // namespace cohist::kernels::cpu
