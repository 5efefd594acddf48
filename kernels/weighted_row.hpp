// Weighted quantiles, the same on the CPU and the GPU.
//
// A quantile is the least value at which the weight so far is positive, and its part of all weight
// is at least q once that is rounded to a double. That is NumPy's rule, with exact sums.
//
// A row that is selected from in one go has its weights cut to 86 bits of the greatest. That
// decides nearly every quantile for certain, and the others are left to passes with exact sums.
#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/rows.hpp"
#include "kernels/weighing.hpp"

namespace cohist::kernels {

/// The least part of all weight that rounds to q, as numerator / 2^shift. For 1 it is all.
struct Share {
  COHIST_PORTABLE explicit Share(double q) {
    constexpr std::uint64_t leading_one = std::uint64_t{1} << 52;
    const auto bits = same_bits<std::uint64_t>(std::abs(q));
    const auto field = static_cast<int>(bits >> 52);
    const std::uint64_t mantissa = (bits & (leading_one - 1)) | (field > 0 ? leading_one : 0);
    const std::uint64_t to_midpoint = mantissa == leading_one && field > 1 ? 1 : 2;
    numerator = 4 * mantissa - (q == 0 || q == 1 ? 0 : to_midpoint);
    shift = 1077 - support::greater(field, 1);
  }

  std::uint64_t numerator;
  int shift;  ///< at least 54
};

/// high * 2^43 + low. Those of a row add up with no carry.
struct CutWeight {
  static constexpr int bits = 43;
  static constexpr std::uint64_t longest_row = 1 << 20;

  COHIST_PORTABLE void operator+=(const CutWeight& other) {
    high += other.high;
    low += other.low;
  }
  [[nodiscard]] COHIST_PORTABLE Unsigned128 value() const {
    return (Unsigned128{high} << bits) + low;
  }

  std::uint64_t high = 0;
  std::uint64_t low = 0;
};

class WeightCutter {
 public:
  /// The scale is in two factors, since a double could not hold that of tiny weights.
  COHIST_PORTABLE explicit WeightCutter(double greatest) {
    const int exponent =
        CutWeight::bits + 1022 - static_cast<int>(same_bits<std::uint64_t>(greatest) >> 52);
    const auto power = [](int own) {
      return same_bits<double>(static_cast<std::uint64_t>(own + 1023) << 52);
    };
    first_ = power(exponent / 2);
    second_ = power(exponent - exponent / 2);
  }

  /// It is up to 1 too much, so that a positive weight stays positive.
  [[nodiscard]] COHIST_PORTABLE CutWeight operator()(double weight) const {
    const double scaled = product(weight * first_, second_);
    const auto high = static_cast<std::int64_t>(scaled);
    const auto low = static_cast<std::int64_t>((scaled - static_cast<double>(high)) * 0x1p43);
    return {static_cast<std::uint64_t>(high), static_cast<std::uint64_t>(low + (weight > 0))};
  }

 private:
  double first_;
  double second_;
};

/// The cut weight that a quantile must reach.
class WeightGoal {
 public:
  COHIST_PORTABLE WeightGoal(double q, Unsigned128 total, std::uint64_t length)
      : doubt_(q == 0 || q == 1 ? 0 : length + 4) {
    const Share share(q);
    const Unsigned128 part =
        (total >> 54) * share.numerator + ((total & ((1ULL << 54) - 1)) * share.numerator >> 54);
    weight = support::greater<Unsigned128>(part >> support::lesser(share.shift - 54, 127), 1);
  }

  /// Of a value at which the cut weight rises from `before` to `after`.
  [[nodiscard]] COHIST_PORTABLE bool is_certain(Unsigned128 before, Unsigned128 after) const {
    return (before == 0 || before + doubt_ < weight) && weight + doubt_ <= after;
  }

  Unsigned128 weight;

 private:
  std::uint64_t doubt_;
};

/// What a first look at a row's unmasked records finds.
struct RowSurvey {
  /// Returns whether the record has a rank.
  COHIST_PORTABLE bool add(bool is_nan, double weight, Nans rule) {
    const bool is_skipped = is_nan && rule == Nans::skipped;
    refused += is_refused(weight, is_skipped) ? 1U : 0U;
    values += 1;
    nans += is_nan ? 1U : 0U;
    greatest = is_skipped ? greatest : support::greater(greatest, weight);
    return !is_skipped;
  }

  /// Why the row has no quantiles, if it is not for a NaN.
  [[nodiscard]] COHIST_PORTABLE RowTally tally(const QuantileRule& rule) const {
    if (refused > 0) return RowTally::refused;
    if (rule.is_empty(values, nans)) return RowTally::empty;
    return greatest > 0 ? RowTally::none : RowTally::weightless;
  }

  std::uint32_t values = 0;
  std::uint32_t nans = 0;
  std::uint32_t refused = 0;
  double greatest = 0;
};

}  // namespace cohist::kernels
