#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "kernels/cpu/hits.hpp"
#include "kernels/record_layout.hpp"
#include "support/worklist/chunk_list.hpp"

namespace cohist::kernels::cpu {

/// Takes a block of up to block_samples records through a layout's stages, one stage at a time.
/// What it returns lasts until the next block.
class Indexer {
 public:
  void start(const RecordLayout& layout, InstructionSet set);

  /// Each record's cell within its row. If the masks leave few, it takes only those, and so do the
  /// other functions until the next block.
  [[nodiscard]] std::span<Cell> cells(support::Range block);

  /// Adds the start of each record's row to its cell, and subtracts `first_cell`.
  void add_rows(support::Range block, Cell first_cell);

  struct Elements {
    const std::byte* data;
    Prefetcher ahead;
  };

  /// Side by side, and in native order.
  [[nodiscard]] Elements read(const Operand& operand, support::Range block);

 private:
  void take_unmasked(support::Range block);
  void pick_out(const std::byte* all, std::size_t bytes, std::byte* picked) const;
  void add_rows(support::Range block, Cell first_cell, Cell* cells);
  void find_slots(unsigned axis, support::Range block, Cell* slots);

  const RecordLayout* layout_ = nullptr;
  InstructionSet set_ = InstructionSet::portable;
  std::array<BlockLoops, max_axes> loops_{};
  std::array<bool, max_axes> cells_are_bins_{};
  std::vector<Cell> row_pattern_;  // if rows take turns, as a pixel's channels do
  std::size_t taken_ = 0;          // of the block's records
  bool is_sparse_ = false;
  alignas(64) Hits unmasked_{};
  std::size_t runs_ = 0;  // of those, if it is sparse
  std::array<std::uint16_t, block_samples + 1> run_ends_{};
  alignas(64) std::array<std::byte, block_samples * 8> gathered_{};
  alignas(64) std::array<std::byte, block_samples * 8> swapped_{};
  alignas(64) std::array<Cell, block_samples> slots_{};
  alignas(64) std::array<Cell, block_samples> cells_{};
};

}  // namespace cohist::kernels::cpu
