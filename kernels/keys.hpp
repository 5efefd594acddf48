// Kernels see samples as unsigned bits, and compare them as keys: unsigned integers that sort as
// the values do. That leaves one kernel for each width, in place of one for each type.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "support/portable.hpp"

namespace cohist::kernels {

/// Calls `function` with a zero of the unsigned type that has so many bytes.
template <class Function>
auto with_bits_of(std::size_t bytes, const Function& function) {
  switch (bytes) {
    case 1:
      return function(std::uint8_t{});
    case 2:
      return function(std::uint16_t{});
    case 4:
      return function(std::uint32_t{});
    default:
      return function(std::uint64_t{});
  }
}

template <class To, class From>
COHIST_PORTABLE To same_bits(From from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

COHIST_PORTABLE float float_of_half(std::uint16_t bits) {
#ifdef __CUDA_ARCH__
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
#else
  const std::uint32_t magnitude = bits & 0x7fffU;
  const std::uint32_t exponent_shift = magnitude >= 0x7c00 ? 255 - 31 : 127 - 15;
  const float size = magnitude < 0x400
                         ? static_cast<float>(magnitude) * 0x1p-24F
                         : same_bits<float>((magnitude << 13) + (exponent_shift << 23));
  return bits >= 0x8000 ? -size : size;
#endif
}

/// Reads a sample at any alignment.
template <class Bits>
COHIST_PORTABLE Bits load(const std::byte* samples, std::size_t index) {
  Bits bits;
  memcpy(&bits, samples + index * sizeof(Bits), sizeof(Bits));
  return bits;
}

template <class Bits>
COHIST_PORTABLE Bits byte_swapped(Bits bits) {
  if constexpr (sizeof(Bits) == 1) {
    return bits;
  } else if constexpr (sizeof(Bits) == 2) {
    return static_cast<Bits>(bits << 8 | bits >> 8);
  } else if constexpr (sizeof(Bits) == 4) {
#ifdef __CUDA_ARCH__
    return __byte_perm(bits, 0, 0x0123);
#else
    return __builtin_bswap32(bits);
#endif
  } else {
    return Bits{byte_swapped(static_cast<std::uint32_t>(bits))} << 32 |
           byte_swapped(static_cast<std::uint32_t>(bits >> 32));
  }
}

template <class Bits>
struct Keys {
  static constexpr Bits sign_bit = Bits{1} << (8 * sizeof(Bits) - 1);
  static constexpr Bits all_bits = static_cast<Bits>(~Bits{0});

  Bits flip = 0;           ///< the sign bit, for signed integers and floats
  Bits negative_flip = 0;  ///< the other bits, for floats, whose negatives sort backwards
  Bits lowest = 0;         ///< keys outside these two are NaNs
  Bits highest = all_bits;

  [[nodiscard]] COHIST_PORTABLE Bits key(Bits bits) const {
    return static_cast<Bits>(bits ^ flip ^ (bits >= sign_bit ? negative_flip : 0));
  }
  [[nodiscard]] COHIST_PORTABLE Bits bits(Bits key) const {
    return static_cast<Bits>(key ^ flip ^ (key < sign_bit ? negative_flip : 0));
  }
  [[nodiscard]] COHIST_PORTABLE bool is_number(Bits key) const {
    return static_cast<Bits>(key - lowest) <= static_cast<Bits>(highest - lowest);
  }
};

}  // namespace cohist::kernels
