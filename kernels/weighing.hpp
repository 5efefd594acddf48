// What is summed of a value that has a weight, the same on the CPU and the GPU. It is one double,
// which goes into the Moments of the value's cell together with the value's key.
#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/binners.hpp"
#include "kernels/sums.hpp"

namespace cohist::kernels {

/// As NumPy has it: the weight of a value that is skipped may be anything but negative.
COHIST_PORTABLE bool is_refused(double weight, bool is_skipped) {
  return is_skipped ? weight < 0 : !(weight >= 0 && weight < HUGE_VAL);
}

struct Weighing {
  /// The cells of the groups or buckets are followed by one for the records whose weights are
  /// refused, and one for the terms that a run leaves out.
  static constexpr Cell further_cells = 2;

  enum class Summand : std::uint8_t {
    weight,
    product,    ///< of the weight and the value's offset from its centre
    deviation,  ///< the same with the weight's root, so that its square is weighted
  };

  template <class Bits>
  [[nodiscard]] COHIST_PORTABLE double summand_of(double weight, Bits value, SampleType type,
                                                  Cell cell) const {
    if (summand == Summand::weight) return weight;
    const double centre = centres != nullptr ? centres[cell] : 0;
    const double nearest = double_of(value, type);
    double offset = nearest - centre;
    if constexpr (sizeof(Bits) == 8) {  // a long integer goes in halves, which doubles hold
      if (type != SampleType::f64 && std::abs(nearest) >= 0x1p53)
        offset = double_of(value >> 32 << 32, type) - centre + static_cast<std::uint32_t>(value);
    }
    return offset * (summand == Summand::product ? weight : std::sqrt(weight));
  }

  Summand summand = Summand::weight;
  bool skips_nan = false;
  const double* centres = nullptr;  ///< for each group's cell, or else they are 0
};

}  // namespace cohist::kernels
