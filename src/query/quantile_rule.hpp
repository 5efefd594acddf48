// NumPy's quantiles, as two ranks and a way to blend their values.
#pragma once

#include <cstdint>
#include <vector>

#include "cohist/statistics.hpp"
#include "kernels/sieve.hpp"

namespace cohist::query {

/// Where a quantile lies among sorted values.
struct Position {
  std::uint64_t low = 0;
  std::uint64_t high = 0;
  double gamma = 0;  ///< how far it is from one to the other
};

enum class Nans : std::uint8_t { spread, skipped, sorted_last };

class QuantileRule {
 public:
  /// Throws InvalidArgument unless each q is from 0 to 1.
  QuantileRule(SampleType sample_type, const Quantiles& wanted);

  /// As numpy.median, which takes the mean of the two middle values.
  [[nodiscard]] static QuantileRule median(SampleType type, Nans nans);

  /// How many of a group's values have a rank. It is 0 if its quantiles are NaN.
  [[nodiscard]] std::uint64_t ranked(std::uint64_t values, std::uint64_t nan_count) const;

  [[nodiscard]] Position position(std::size_t quantile, std::uint64_t ranked) const;
  [[nodiscard]] Number value(const Position& position, std::uint64_t low_key,
                             std::uint64_t high_key) const;
  [[nodiscard]] Number value_of_key(std::uint64_t key) const;

  SampleType type;
  kernels::SortKeys keys;
  std::vector<double> q;
  QuantileMethod method;
  Nans nans;

  // The floating types that NumPy works in, which follow from those of its arguments.
  SampleType position_type = SampleType::f64;
  SampleType result_type = SampleType::f64;

  SampleType stored_type;  ///< of the results' column, which holds each exactly

  /// False if the result is always one of the values.
  bool interpolates;

  /// Results are kept as Numbers too, and those of integers beyond 2^53 are the nearest integers.
  bool is_wide = false;

 private:
  [[nodiscard]] double virtual_index(double fraction, std::uint64_t ranked) const;
  [[nodiscard]] SampleType type_of_ranks(std::uint64_t ranked) const;
  [[nodiscard]] double blend(const Position& position, Number low, Number high) const;
  [[nodiscard]] double mean_of(Number low, Number high) const;

  bool is_median_ = false;
};

}  // namespace cohist::query
