#pragma once

#include <vector>

#include "kernels/quantile_rule.hpp"

namespace cohist::query {

using kernels::Nans;
using kernels::Position;

/// Which quantiles are wanted, and by which rule.
struct QuantileRule : kernels::QuantileRule {
  /// Throws InvalidArgument unless each q is from 0 to 1.
  QuantileRule(SampleType sample_type, const Quantiles& wanted);

  [[nodiscard]] static QuantileRule median(SampleType type, Nans nans);

  /// Its results are the bits of a value, whatever the rank.
  [[nodiscard]] static QuantileRule of_bits(SampleType type);

  /// Readies it for values with weights. Throws InvalidArgument unless the method is inverted_cdf.
  void weigh();

  std::vector<double> q;
  bool is_weighted = false;

  /// If it is not 0, each q stands for a multiple of one over this, which is at most 10^18. Results
  /// of integers beyond 2^53 are then *wide*: the nearest integers to those of the multiples.
  std::uint64_t denominator = 0;
};

}  // namespace cohist::query
