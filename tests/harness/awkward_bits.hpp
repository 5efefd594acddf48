#pragma once

#include <cmath>
#include <cstdint>

#include "src/core/sample_values.hpp"
#include "src/experiment/serial_sum.hpp"
#include "tests/harness/trial.hpp"

namespace cohist::test {

/// Weights that are hard to sum: of any spread of exponents, with ties, and with pairs that cancel.
class AwkwardBits {
 public:
  AwkwardBits(Dice& dice, SampleType type)
      : dice_(dice),
        type_(type),
        spread_(dice.pick({1U, 10U, 30U, 100U})),
        strays_(dice.pick({1U, 50U, 5000U, ~0U, ~0U})),
        scale_(dice.pick({0, 0, 0, -140, 100, -1060, 920})) {}

  std::uint64_t next() {
    if (!core::is_floating(type_) || dice_.one_in(strays_)) return latest_ = dice_.bits();
    if (dice_.one_in(4)) return latest_ ^ std::uint64_t{1} << (8 * size_of(type_) - 1);
    const double mantissa = dice_.pick({dice_.fraction(), dice_.fraction() - 0.5, 1.0, 0.0});
    return latest_ = core::nearest_bits(
               type_, std::ldexp(mantissa, scale_ + static_cast<int>(dice_.below(spread_))));
  }

 private:
  Dice& dice_;
  SampleType type_;
  unsigned spread_;
  unsigned strays_;  // one in so many is any bits at all
  int scale_;
  std::uint64_t latest_ = 0;
};

/// In halves of 32 bits, whose products a Number holds.
inline void add_square(experiment::SerialSum& sum, Number value) {
  if (!std::isfinite(value)) return sum.add(value * value);
  const Number scaled = value * (0x1p32L + 1);
  const Number high = scaled - (scaled - value);
  const Number low = value - high;
  for (const Number part : {high * high, 2 * high * low, low * low}) sum.add(part);
}

}  // namespace cohist::test
