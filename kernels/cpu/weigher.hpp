#pragma once

#include <array>
#include <span>

#include "kernels/cpu/value_reader.hpp"

namespace cohist::kernels::cpu {

/// Converts a block of an operand's elements, which are in native order.
void to_doubles(const std::byte* stored, SampleType type, InstructionSet set,
                std::span<double> doubles);

/// Takes a block of weighted values through a layout's stages, and lists those that have a cell.
class Weigher {
 public:
  void start(const RecordLayout& layout, InstructionSet set);

  /// The cells of those. Their keys and summands are in the same order.
  [[nodiscard]] std::span<Cell> read(support::Range block);

  alignas(64) std::array<std::uint64_t, block_samples> keys{};
  alignas(64) std::array<double, block_samples> summands{};

 private:
  const RecordLayout* layout_ = nullptr;
  InstructionSet set_ = InstructionSet::portable;
  ValueReader reader_;
  alignas(64) std::array<double, block_samples> weights_{};
  alignas(64) std::array<Cell, block_samples> cells_{};
};

}  // namespace cohist::kernels::cpu
