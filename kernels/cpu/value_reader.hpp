#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "kernels/cpu/indexer.hpp"

namespace cohist::kernels::cpu {

/// Takes a block of records through all of a layout's stages, that of the values too.
class ValueReader {
 public:
  void start(const RecordLayout& layout, InstructionSet set);

  /// For each record that the Indexer takes: its bucket, or its group if there are no brackets. It
  /// may be no_cell.
  [[nodiscard]] std::span<const Cell> read(support::Range block);

  /// Side by side, and in native order.
  [[nodiscard]] const std::byte* read_weights(support::Range block) {
    return indexer_.read(layout_->weights(), block).data;
  }

  alignas(64) std::array<std::uint64_t, block_samples> keys{};

 private:
  const RecordLayout* layout_ = nullptr;
  InstructionSet set_ = InstructionSet::portable;
  Indexer indexer_;
  alignas(64) std::array<Cell, block_samples> cells_{};
};

}  // namespace cohist::kernels::cpu
