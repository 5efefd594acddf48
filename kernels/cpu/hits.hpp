// Visiting some samples of a block, with no branch for the others.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "kernels/cpu/block_loops.hpp"

namespace cohist::kernels::cpu {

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
