#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/binners.hpp"
#include "kernels/cpu/bit_planes.hpp"
#include "kernels/cpu/block_loops.hpp"
#include "kernels/cpu/cell_cache.hpp"
#include "kernels/cpu/hot_range.hpp"
#include "kernels/cpu/private_table.hpp"
#include "kernels/cpu/totals.hpp"

namespace cohist::kernels::cpu {

struct CounterSetup {
  Counting counting;
  InstructionSet instruction_set = InstructionSet::portable;
  bool private_table = true;  ///< or else a CellCache
  Totals* totals = nullptr;
  std::uint64_t capacity = 0xffffffff;  ///< samples between flushes, so that no counter wraps
  CellMap map{};                        ///< of a private table
};

/// Counts for one thread: it indexes a block of samples, then increments. Reused from run to run.
class Counter {
 public:
  void start(const CounterSetup& setup, unsigned thread);
  void count(const std::byte* samples, std::uint64_t count);

  /// Adds what is left to the totals.
  void finish();

 private:
  void count_blocks(std::span<const std::uint16_t> shorts);
  void count_block(const std::byte* samples, std::size_t count);
  const std::byte* in_native_order(const std::byte* samples, std::size_t count);

  CounterSetup setup_;
  BlockLoops loops_{};
  unsigned thread_ = 0;
  bool uses_planes_ = false;
  bool uses_hot_range_ = false;
  bool finished_ = true;
  std::uint64_t unflushed_ = 0;
  PrivateTable table_;
  CellCache cache_;
  BitPlanes planes_;
  HotRange hot_range_;
  alignas(64) std::array<std::byte, BitPlanes::batch_bytes> bytes_{};
  alignas(64) std::array<std::byte, block_samples * 8> swapped_{};
  alignas(64) std::array<Cell, block_samples> cells_{};
};

/// Adds a few samples straight to a histogram's slots, which spares clearing and merging tables.
/// `slot_of_cell` is empty if cells are slots.
void count_few(const Counting& counting, InstructionSet set, const std::byte* samples,
               std::size_t count, std::span<const Cell> slot_of_cell,
               std::uint64_t* slots) noexcept;

}  // namespace cohist::kernels::cpu
