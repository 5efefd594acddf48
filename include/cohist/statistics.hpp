// What Engine::quantiles and Engine::statistics take and give.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "cohist/axis.hpp"
#include "cohist/records.hpp"

namespace cohist {

/// Values, and the group that each belongs to: a bin of a row. With no axes and no batch, all are
/// in one group. Results come row by row, and within a row with the last axis varying fastest.
struct GroupedValues {
  Array values;
  std::vector<Array> columns{};  ///< one for each axis; a value in no bin is left out
  std::vector<Axis> axes{};
  std::size_t batch_rank = 0;  ///< so many leading dimensions pick the row
  std::vector<Array> keep{};   ///< masks, as in Records
  std::vector<Array> skip{};

  /// Finite and not negative. Quantiles then need the method inverted_cdf.
  std::optional<Array> weights{};
};

/// Those of numpy.quantile.
enum class QuantileMethod : std::uint8_t {
  linear,
  inverted_cdf,
  averaged_inverted_cdf,
  closest_observation,
  interpolated_inverted_cdf,
  hazen,
  weibull,
  median_unbiased,
  normal_unbiased,
  lower,
  higher,
  midpoint,
  nearest,
};

struct Quantiles {
  std::vector<double> q;  ///< each from 0 to 1
  QuantileMethod method = QuantileMethod::linear;
  bool skip_nan = false;  ///< or else a NaN makes all of its group's quantiles NaN
};

/// Of one group. NaN sorts last, so it makes all of these NaN but `count` and `min`.
struct Statistics {
  std::uint64_t count = 0;
  Number sum = 0;  ///< to 64 bits; as a double, it is the exact sum rounded once
  Number min = std::numeric_limits<Number>::quiet_NaN();
  Number max = std::numeric_limits<Number>::quiet_NaN();
  double squared_deviations = 0;  ///< from the mean, added up

  /// That of all the values, if they have weights. The two sums above are then weighted.
  std::optional<double> weight{};

  [[nodiscard]] double mean() const;
  [[nodiscard]] double deviation() const;  ///< as numpy.std gives it

  /// Takes in the statistics of further values.
  Statistics& operator+=(const Statistics& other);
};

}  // namespace cohist
