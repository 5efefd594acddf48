// Exact sums of floats, the same on the CPU and the GPU.
//
// A float is an integer times a power of two, and integer addition has no order. The exponents are
// cut into *planes*. Within its plane a value is a *term*: an integer of up to 92 bits, which goes
// into that plane's own integer sum. A run has cells only for the planes of its *window*, which for
// ordinary data is one. It flags the exponents that it had to leave out, for a further run.
#pragma once

#include <cstdint>

#include "kernels/binners.hpp"
#include "kernels/sums.hpp"

namespace cohist::kernels {

/// low + high * 2^46. Up to 2^16 of these add up lane by lane, with no carry.
struct Lanes {
  static constexpr unsigned bits = 46;

  std::int64_t low;
  std::int64_t high;

  /// If it fits.
  [[nodiscard]] COHIST_PORTABLE std::int64_t narrow() const {
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(low) +
                                     (static_cast<std::uint64_t>(high) << bits));
  }
  [[nodiscard]] COHIST_PORTABLE Int128 wide() const {
    return Int128{high} * (Int128{1} << bits) + low;
  }
};

struct Term {
  Lanes value;
  std::uint32_t exponent;  ///< a double's field; 0 for a term that the plane `home` takes
};

struct Window {
  static constexpr std::uint32_t plane_exponents = 40;

  /// The 128 bits of a sum hold so many terms of doubles.
  static constexpr std::uint64_t most_doubles = std::uint64_t{1} << 35;

  // Infinite and NaN weights are counted in a plane of their own, in three fields of the sum.
  static constexpr std::uint32_t special_exponent = 2120;
  static constexpr std::uint32_t special_plane = special_exponent / plane_exponents;
  static constexpr unsigned special_field_bits = 40;

  // After its cells, a run's totals have a word for every few exponents, which is not 0 if one was
  // left out. A GPU also flags the least and the greatest that it took.
  static constexpr std::uint32_t flag_exponents = 8;
  static constexpr std::uint32_t flag_words = 15 * whole_cells_words;
  static_assert(special_exponent / flag_exponents < flag_words);

  [[nodiscard]] COHIST_PORTABLE std::uint32_t plane_of(std::uint32_t exponent) const {
    return exponent == 0 ? home : (exponent + phase) / plane_exponents;
  }

  /// Among the window's. It is `planes` or more if the term is left out.
  [[nodiscard]] COHIST_PORTABLE std::uint32_t place_of(const Term& term) const {
    return plane_of(term.exponent) - first;
  }

  /// The power of two that a 1 in the plane's sums stands for.
  [[nodiscard]] int unit_of(std::uint32_t plane) const {
    if (!has_floats) return 0;
    return static_cast<int>(plane * plane_exponents + dropped_bits) - static_cast<int>(phase) -
           1075;
  }

  [[nodiscard]] COHIST_PORTABLE Term term_of(double value) const {
    constexpr std::uint64_t leading_one = std::uint64_t{1} << 52;
    const auto bits = same_bits<std::uint64_t>(value);
    const auto field = static_cast<std::uint32_t>(bits >> 52) & 0x7ff;
    const std::uint64_t fraction = bits & (leading_one - 1);
    if (field == 0x7ff) {
      if (!counts_specials) return {};
      if (fraction != 0)
        return {{0, std::int64_t{1} << (2 * special_field_bits - Lanes::bits)}, special_exponent};
      return {{std::int64_t{1} << (value < 0 ? special_field_bits : 0), 0}, special_exponent};
    }
    const std::uint64_t mantissa = (field == 0 ? fraction : fraction | leading_one) >> dropped_bits;
    const std::uint32_t exponent = support::greater(field, 1U);
    const std::uint32_t shift = (exponent + phase) % plane_exponents;
    const auto low =
        static_cast<std::int64_t>(mantissa << shift & ((std::uint64_t{1} << Lanes::bits) - 1));
    const auto high = static_cast<std::int64_t>(mantissa >> (Lanes::bits - shift));
    return {bits >> 63 != 0 ? Lanes{-low, -high} : Lanes{low, high}, mantissa == 0 ? 0 : exponent};
  }

  template <class Bits>
  [[nodiscard]] COHIST_PORTABLE Term term_of(Bits bits, SampleType type) const {
    if (has_floats) return term_of(double_of(bits, type));
    const Int128 whole = IntegerSum::of(bits, type).value();
    return {{static_cast<std::int64_t>(whole & ((Int128{1} << Lanes::bits) - 1)),
             static_cast<std::int64_t>(whole >> Lanes::bits)},
            0};
  }

  bool has_floats = false;
  bool counts_specials = false;    ///< or else they are 0, and their keys tell of them
  bool skips_nan = false;          ///< as if it were masked
  bool is_wide = false;            ///< or else every term fits 64 bits, and every key 32
  std::uint32_t dropped_bits = 0;  ///< of a double's mantissa, which a narrower float does not use
  std::uint32_t phase = 0;         ///< where planes begin; a multiple of flag_exponents
  std::uint32_t home = 0;          ///< the plane of most terms, and of all zeros and integers
  std::uint32_t first = 0;
  std::uint32_t planes = 1;  ///< those of one cell lie side by side
};

}  // namespace cohist::kernels
