// The search for the least and the greatest finite sample, the same on the CPU and the GPU.
#pragma once

#include <array>
#include <cstdint>
#include <variant>

#include "kernels/keys.hpp"
#include "support/portable.hpp"

namespace cohist::kernels {

/// With no key seen, min > max.
struct KeyExtent {
  std::uint64_t min = ~std::uint64_t{0};
  std::uint64_t max = 0;

  /// As the totals of a run, which start at zero and keep the greater word.
  [[nodiscard]] std::array<std::uint64_t, 2> words() const { return {~min, max}; }
  [[nodiscard]] static KeyExtent of_words(const std::uint64_t* words) {
    return {~words[0], words[1]};
  }

  void include(const KeyExtent& other) {
    min = support::lesser(min, other.min);
    max = support::greater(max, other.max);
  }
};

template <class Unsigned>
struct KeyScan {
  using Bits = Unsigned;

  Keys<Bits> finite;  ///< whose numbers leave out the infinities
  bool swap_bytes;

  /// `min` starts with all bits set, and `max` at 0.
  COHIST_PORTABLE void see(Bits native, Bits& min, Bits& max) const {
    const Bits key = finite.key(native);
    const auto skip = static_cast<Bits>(finite.is_number(key) ? 0 : finite.all_bits);
    min = support::lesser(min, static_cast<Bits>(key | skip));
    max = support::greater(max, static_cast<Bits>(key & ~skip));
  }
};

using AnyKeyScan = std::variant<KeyScan<std::uint8_t>, KeyScan<std::uint16_t>,
                                KeyScan<std::uint32_t>, KeyScan<std::uint64_t>>;

}  // namespace cohist::kernels
