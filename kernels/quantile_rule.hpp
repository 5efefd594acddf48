// NumPy's quantiles, as two ranks and a way to blend their values, the same on the CPU and the GPU.
#pragma once

#include <cmath>
#include <cstdint>

#include "cohist/statistics.hpp"
#include "kernels/rounding.hpp"
#include "kernels/sieve.hpp"

namespace cohist::kernels {

/// Where a quantile lies among sorted values. `high` is `low` or the next rank.
struct Position {
  std::uint64_t low = 0;
  std::uint64_t high = 0;
  double gamma = 0;  ///< how far it is from one to the other, or NaN if the quantile is
};

enum class Nans : std::uint8_t { spread, skipped, sorted_last };

struct QuantileRule {
  /// How many of a group's values have a rank. It is 0 if its quantiles are NaN.
  [[nodiscard]] COHIST_PORTABLE std::uint64_t ranked(std::uint64_t values,
                                                     std::uint64_t nan_count) const {
    if (nans == Nans::skipped) return values - nan_count;
    return nans == Nans::spread && nan_count > 0 ? 0 : values;
  }

  /// Whether a group has nothing left for its quantiles, which is worth a warning.
  [[nodiscard]] COHIST_PORTABLE bool is_empty(std::uint64_t values, std::uint64_t nan_count) const {
    return values == (nans == Nans::skipped ? nan_count : 0);
  }

  [[nodiscard]] COHIST_PORTABLE Position position(double q, std::uint64_t count) const {
    if (count == 0) return {0, 0, NAN};
    if (is_median) return {(count - 1) / 2, count / 2, 0.5};
    const double index = virtual_index(q, count);
    if (index >= static_cast<double>(count - 1) && index > 0) return {count - 1, count - 1};
    if (std::isnan(index) || index < 0) return {};
    const auto low = static_cast<std::uint64_t>(index);
    if (!interpolates) return {low, low};
    double gamma = index - std::floor(index);
    if (method == QuantileMethod::averaged_inverted_cdf) gamma = gamma == 0 ? 0.5 : 1;
    return {low, support::lesser(low + 1, count - 1), gamma};
  }

  /// Writes one result, from the keys at its position. Bits is as wide as the values.
  template <class Bits>
  COHIST_PORTABLE void store(std::byte* results, std::uint64_t index, Bits low, Bits high,
                             double gamma) const {
    const auto put = [=](auto result) {
      reinterpret_cast<decltype(result)*>(results)[index] = result;
    };
    if (stored_type == SampleType::f64) return put(value(low, high, gamma));
    if (stored_type == SampleType::f32) return put(static_cast<float>(value(low, high, gamma)));
    if (stored_type == SampleType::f16)
      return put(half_bits_of(rounded_to_half(value(low, high, gamma))));
    using enum SampleType;
    const std::uint64_t whole = std::isnan(gamma) ? 0 : IntegerSum::of(keys.bits(low), type).low;
    if (stored_type == u8 || stored_type == i8) return put(static_cast<std::uint8_t>(whole));
    if (stored_type == u16 || stored_type == i16) return put(static_cast<std::uint16_t>(whole));
    stored_type == u32 || stored_type == i32 ? put(static_cast<std::uint32_t>(whole)) : put(whole);
  }

  SampleType type;
  SortKeys keys;
  QuantileMethod method = QuantileMethod::linear;
  Nans nans = Nans::spread;
  bool is_median = false;    ///< as numpy.median, which takes the mean of the two middle values
  bool interpolates = true;  ///< or else the result is always one of the values

  // The floating types that NumPy works in, which follow from those of its arguments.
  SampleType position_type = SampleType::f64;
  SampleType result_type = SampleType::f64;

  /// Of the results. An integer type gets the bits of one of the values.
  SampleType stored_type = SampleType::f64;

 private:
  /// The rank with a fraction, rounded at each step as NumPy's is.
  [[nodiscard]] COHIST_PORTABLE_CALL double virtual_index(double q, std::uint64_t count) const {
    using enum QuantileMethod;
    // NumPy keeps to the type of q, even if that cannot tell neighbouring ranks apart.
    const bool tells_apart = count <= (position_type == SampleType::f32 ? 1U << 24 : 1U << 11);
    const auto round = [own = tells_apart ? position_type : SampleType::f64](double value) {
      return rounded(own, value);
    };
    const double from_first = round(product(round(static_cast<double>(count - 1)), q));
    if (method == linear) return from_first;
    if (method == lower) return std::floor(from_first);
    if (method == higher) return std::ceil(from_first);
    if (method == nearest) return std::rint(from_first);
    if (method == midpoint) return round(std::floor(from_first) + std::ceil(from_first)) / 2;
    const double below = round(product(round(static_cast<double>(count)), q));
    if (method == averaged_inverted_cdf) return round(below - 1);
    if (method == inverted_cdf) return std::ceil(round(below - 1));
    if (method == closest_observation) {
      const double index = round(round(below - 1) - 0.5);
      const bool is_odd = index - 2 * std::floor(index / 2) == 1;
      return is_odd ? index : round(std::floor(index) + 1);
    }
    // Hyndman and Fan's two constants.
    double alpha = method == hazen ? 0.5 : 0;
    if (method == median_unbiased) alpha = 1 / 3.0;
    if (method == normal_unbiased) alpha = 3 / 8.0;
    const double beta = method == interpolated_inverted_cdf ? 1 : alpha;
    const double shift = round(round(alpha) + round(product(q, round(1 - alpha - beta))));
    return round(round(below + shift) - 1);
  }

  /// It has no early return, so that a loop over it is vectorised.
  template <class Bits>
  [[nodiscard]] COHIST_PORTABLE double value(Bits low_key, Bits high_key, double gamma) const {
    using enum SampleType;
    const auto round = [this](double own) { return rounded(result_type, own); };
    const double low = double_of(keys.bits(low_key), type);
    const double high = double_of(keys.bits(high_key), type);
    double numpys = low;
    if (is_median) {
      numpys = round(rounded(result_type == f16 ? f32 : result_type, low + high) / 2);
    } else if (interpolates) {
      // NumPy takes the difference in the values' own type, where that of signed integers may wrap.
      const bool has_floats = type == f16 || type == bf16 || type == f32 || type == f64;
      const double difference = has_floats
                                    ? rounded(type == bf16 ? f32 : type, high - low)
                                    : static_cast<double>(static_cast<Bits>(high_key - low_key));
      const double rest = round(rounded(position_type, 1 - gamma));
      numpys = gamma < 0.5 ? round(low + round(product(difference, round(gamma))))
                           : round(high - round(product(difference, rest)));
    }
    // NumPy's arithmetic overflows for values far apart, and makes NaN beside an infinity.
    const double half_way = high / 2 - low / 2;
    double between = half_way < HUGE_VAL ? 2 * (low / 2 + product(half_way, gamma)) : low + high;
    between = gamma == 1 ? high : support::lesser(high, support::greater(low, between));
    between = gamma == 0 ? low : between;
    // NOLINTNEXTLINE(readability-implicit-bool-conversion): with && it would have branches
    const bool is_between =
        (std::abs(numpys) < HUGE_VAL) & (numpys >= round(low)) & (numpys <= round(high));
    const double found = is_between ? numpys : round(between);
    return std::isnan(gamma) ? NAN : found;
  }
};

}  // namespace cohist::kernels
