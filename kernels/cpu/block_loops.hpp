// The vectorised stages of counting on the CPU. Each works on a block of samples.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "kernels/binners.hpp"
#include "kernels/cpu/instruction_set.hpp"
#include "kernels/cpu/prefetch.hpp"

namespace cohist::kernels::cpu {

/// Small enough that a block and its cells leave the L1 cache to the counters.
inline constexpr std::size_t block_samples = 1024;

/// The counters after a table's last cell that take turns standing in for a hot cell.
inline constexpr Cell spare_cells = 8;

/// The copies of a table that a *strip* of neighbouring samples is counted in.
struct Copies {
  static constexpr std::size_t strip_samples = 16;

  std::uint32_t* counters;
  std::array<Cell, strip_samples> starts;  ///< of each sample's copy, in `counters`
};

using ByteSwapper = void (*)(const std::byte* samples, std::size_t count, std::byte* swapped);

[[nodiscard]] ByteSwapper byte_swapper(std::size_t sample_bytes, InstructionSet set);

struct BlockLoops {
  ByteSwapper swap_bytes;

  void (*to_cells)(const AnyBinner& binner, const std::byte* samples, std::size_t count,
                   Cell* cells, Prefetcher ahead);

  /// Writes cell - 1 for as long as that fits a byte and the binner's guess is sure. Returns how
  /// many it wrote. Null for binners that do not guess.
  std::size_t (*to_bytes)(const AnyBinner& binner, const std::byte* samples, std::size_t count,
                          std::byte* bytes, Prefetcher ahead);

  /// Counts a block for as long as the binner's guess is sure, with `cells` as scratch. Returns how
  /// many it counted. Null for binners that do not guess.
  std::size_t (*count_guesses)(const AnyBinner& binner, const std::byte* samples, std::size_t count,
                               Cell* cells, const Copies& copies, Prefetcher ahead);

  /// What to add to each sample's bits to get its cell, if one number does for all. Null unless the
  /// samples have 16 bits.
  std::optional<Cell> (*cell_offset)(const AnyBinner& binner, const std::byte* samples,
                                     std::size_t count);

  /// Replaces `hot` by the spare cells in turn.
  void (*spread)(Cell* cells, std::size_t count, Cell hot, Cell first_spare);
};

[[nodiscard]] BlockLoops block_loops(const AnyBinner& binner, InstructionSet set);

}  // namespace cohist::kernels::cpu
