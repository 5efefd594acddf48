#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "kernels/cpu/block_loops.hpp"
#include "kernels/record_layout.hpp"
#include "support/worklist/chunk_list.hpp"

namespace cohist::kernels::cpu {

/// Takes a block of up to block_samples records through a layout's stages, one stage at a time.
/// What it returns lasts until the next block.
class Indexer {
 public:
  void start(const RecordLayout& layout, InstructionSet set);

  /// Each record's cell within its row.
  [[nodiscard]] Cell* cells(support::Range block);

  /// Adds the start of each record's row to its cell, and subtracts `first_cell`.
  void add_rows(support::Range block, Cell first_cell);

  struct Elements {
    const std::byte* data;
    Prefetcher ahead;
  };

  /// Side by side, and in native order.
  [[nodiscard]] Elements read(const Operand& operand, support::Range block);

 private:
  void find_slots(unsigned axis, support::Range block, Cell* slots);

  const RecordLayout* layout_ = nullptr;
  InstructionSet set_ = InstructionSet::portable;
  std::array<BlockLoops, max_axes> loops_{};
  std::array<bool, max_axes> cells_are_bins_{};
  std::vector<Cell> row_pattern_;  // if rows take turns, as a pixel's channels do
  alignas(64) std::array<std::byte, block_samples * 8> gathered_{};
  alignas(64) std::array<std::byte, block_samples * 8> swapped_{};
  alignas(64) std::array<Cell, block_samples> slots_{};
  alignas(64) std::array<Cell, block_samples> cells_{};
};

}  // namespace cohist::kernels::cpu
