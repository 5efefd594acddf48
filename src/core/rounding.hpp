// Arithmetic in NumPy's narrower floating types.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

#include "cohist/samples.hpp"

namespace cohist::core {

inline double rounded_to_half(double value) {
  // Beside this power of two, a double has just the digits that a half has at the value's size.
  const auto binade = std::bit_cast<double>(std::bit_cast<std::uint64_t>(value) & 0x7ffULL << 52);
  const double anchor = std::clamp(binade, 0x1p-14, 0x1p16) * 0x1p42;
  const double size = std::abs(value) + anchor - anchor;
  return std::copysign(size > 65504 ? HUGE_VAL : size, value);
}

// A double has more than twice the digits of the narrower types, so computing in doubles and
// rounding each result equals computing in those types.
[[gnu::always_inline]] inline double rounded(SampleType type, double value) {
  if (type == SampleType::f64) return value;
  return type == SampleType::f32 ? static_cast<float>(value) : rounded_to_half(value);
}

}  // namespace cohist::core
