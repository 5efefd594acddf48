// Arithmetic in NumPy's floating types, the same on the CPU and the GPU.
#pragma once

#include <cmath>
#include <cstdint>

#include "cohist/samples.hpp"
#include "kernels/keys.hpp"

namespace cohist::kernels {

COHIST_PORTABLE double rounded_to_half(double value) {
  // Beside this power of two, a double has just the digits that a half has at the value's size.
  const auto binade = same_bits<double>(same_bits<std::uint64_t>(value) & 0x7ffULL << 52);
  const double anchor = support::lesser(support::greater(binade, 0x1p-14), 0x1p16) * 0x1p42;
  const double size = std::abs(value) + anchor - anchor;
  return std::copysign(size > 65504 ? HUGE_VAL : size, value);
}

// A double has more than twice the digits of the narrower types, so computing in doubles and
// rounding each result equals computing in those types.
COHIST_PORTABLE double rounded(SampleType type, double value) {
  if (type == SampleType::f64) return value;
  return type == SampleType::f32 ? static_cast<float>(value) : rounded_to_half(value);
}

/// Rounded by itself, where nvcc would fuse it with the next addition.
COHIST_PORTABLE double product(double one, double other) {
#ifdef __CUDA_ARCH__
  return __dmul_rn(one, other);
#else
  return one * other;
#endif
}

/// Of a value that a half holds.
COHIST_PORTABLE std::uint16_t half_bits_of(double value) {
  const auto bits = same_bits<std::uint64_t>(value);
  const double size = std::abs(value);
  if (std::isnan(value)) return 0x7e00;
  const std::uint64_t normal = (same_bits<std::uint64_t>(size) >> 42) - ((1023 - 15) << 10);
  const std::uint64_t magnitude = size < 0x1p-14 ? static_cast<std::uint64_t>(size * 0x1p24)
                                                 : support::lesser<std::uint64_t>(normal, 0x7c00);
  return static_cast<std::uint16_t>(bits >> 63 << 15 | magnitude);
}

}  // namespace cohist::kernels
