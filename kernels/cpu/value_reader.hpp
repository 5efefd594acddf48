#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "kernels/cpu/indexer.hpp"

namespace cohist::kernels::cpu {

/// Takes a block of records through all of a layout's stages, that of the values too.
class ValueReader {
 public:
  void start(const RecordLayout& layout, InstructionSet set);

  /// Each record's bucket, or its group if there are no brackets. It may be no_cell.
  [[nodiscard]] const Cell* read(support::Range block);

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

/// A byte for each sample of a block, which is 1 or 0.
using Hits = std::array<std::byte, block_samples>;

/// A bit for each of 64 of them.
[[nodiscard]] inline std::uint64_t bits_of_hits(const Hits& hits, std::size_t first) {
  static_assert(std::endian::native == std::endian::little);
  std::uint64_t bits = 0;
  for (std::size_t word = 0; word < 8; ++word)  // the product has a bit of each byte on top
    bits |= load<std::uint64_t>(&hits[first], word) * 0x0102040810204080 >> 56 << 8 * word;
  return bits;
}

/// Calls visit(index) for each that is 1.
template <class Visit>
void for_each_hit(const Hits& hits, const Visit& visit) {
  for (std::size_t first = 0; first < hits.size(); first += 64) {
    for (std::uint64_t bits = bits_of_hits(hits, first); bits != 0; bits &= bits - 1)
      visit(first + static_cast<std::size_t>(std::countr_zero(bits)));
  }
}

}  // namespace cohist::kernels::cpu
