#include "src/query/quantile_rule.hpp"

#include <algorithm>
#include <cmath>

#include "cohist/error.hpp"
#include "src/core/number_text.hpp"
#include "src/core/rounding.hpp"
#include "src/core/sample_values.hpp"

namespace cohist::query {
namespace {

using core::rounded;
using enum QuantileMethod;

bool is_discrete(QuantileMethod method) {
  return method == inverted_cdf || method == closest_observation || method == lower ||
         method == higher || method == nearest;
}

/// Hyndman and Fan's two constants.
std::pair<double, double> plotting_constants(QuantileMethod method) {
  if (method == interpolated_inverted_cdf) return {0, 1};
  if (method == hazen) return {0.5, 0.5};
  if (method == median_unbiased) return {1 / 3.0, 1 / 3.0};
  if (method == normal_unbiased) return {3 / 8.0, 3 / 8.0};
  return {0, 0};
}

/// NumPy has no bfloat16, so those values count as floats.
SampleType arithmetic_of(SampleType type) {
  return type == SampleType::bf16 ? SampleType::f32 : type;
}

}  // namespace

QuantileRule::QuantileRule(SampleType sample_type, const Quantiles& wanted)
    : type(sample_type),
      q(wanted.q),
      method(wanted.method),
      nans(wanted.skip_nan ? Nans::skipped : Nans::spread),
      stored_type(is_discrete(method) && !core::is_floating(type) ? type : SampleType::f64),
      interpolates(!is_discrete(method)) {
  if (static_cast<int>(type) >= core::sample_type_count || method > nearest)
    throw InvalidArgument("the values' type or the method is not one of its enumeration");
  keys = core::sort_keys_of(type);
  for (const double fraction : q) {
    if (std::isnan(fraction) || fraction < 0 || fraction > 1)
      throw InvalidArgument("a quantile must be from 0 to 1, not " + core::exact_text(fraction));
  }
}

QuantileRule QuantileRule::median(SampleType type, Nans nans) {
  QuantileRule rule(type, {{0.5}, midpoint});
  rule.nans = nans;
  rule.is_median_ = true;
  if (core::is_floating(type)) rule.result_type = arithmetic_of(type);
  return rule;
}

std::uint64_t QuantileRule::ranked(std::uint64_t values, std::uint64_t nan_count) const {
  if (nans == Nans::skipped) return values - nan_count;
  return nans == Nans::spread && nan_count > 0 ? 0 : values;
}

/// NumPy keeps to the type of q, even if that cannot tell neighbouring ranks apart.
SampleType QuantileRule::type_of_ranks(std::uint64_t ranked) const {
  const bool tells_apart =
      position_type == SampleType::f32 ? ranked <= 1U << 24 : ranked <= 1U << 11;
  return tells_apart ? position_type : SampleType::f64;
}

/// The rank with a fraction, rounded at each step as NumPy's is.
double QuantileRule::virtual_index(double fraction, std::uint64_t ranked) const {
  const auto round = [own = type_of_ranks(ranked)](double value) { return rounded(own, value); };
  const double from_first = round(round(static_cast<double>(ranked - 1)) * fraction);
  const double below = round(round(static_cast<double>(ranked)) * fraction);
  switch (method) {
    case linear:
      return from_first;
    case lower:
      return std::floor(from_first);
    case higher:
      return std::ceil(from_first);
    case nearest:
      return std::rint(from_first);
    case midpoint:
      return round(std::floor(from_first) + std::ceil(from_first)) / 2;
    case averaged_inverted_cdf:
      return round(below - 1);
    case inverted_cdf:
      return std::ceil(round(below - 1));
    case closest_observation: {
      const double index = round(round(below - 1) - 0.5);
      const bool is_odd = std::abs(std::fmod(index, 2)) == 1;
      return is_odd ? index : round(std::floor(index) + 1);
    }
    default: {
      const auto [alpha, beta] = plotting_constants(method);
      const double shift = round(round(alpha) + round(fraction * round(1 - alpha - beta)));
      return round(round(below + shift) - 1);
    }
  }
}

Position QuantileRule::position(std::size_t quantile, std::uint64_t ranked) const {
  if (is_median_) return {(ranked - 1) / 2, ranked / 2};
  const double index = virtual_index(q[quantile], ranked);
  if (index >= static_cast<double>(ranked - 1) && index > 0) return {ranked - 1, ranked - 1};
  if (std::isnan(index) || index < 0) return {};
  const auto low = static_cast<std::uint64_t>(index);
  if (!interpolates) return {low, low};
  double gamma = index - std::floor(index);
  if (method == averaged_inverted_cdf) gamma = gamma == 0 ? 0.5 : 1;
  return {low, std::min(low + 1, ranked - 1), gamma};
}

Number QuantileRule::value_of_key(std::uint64_t key) const {
  return core::value_of(type, keys.bits(key));
}

Number QuantileRule::value(const Position& position, std::uint64_t low_key,
                           std::uint64_t high_key) const {
  const Number low = value_of_key(low_key);
  if (!interpolates) return low;
  const Number high = value_of_key(high_key);
  const double gamma = is_median_ ? 0.5 : position.gamma;
  const Number between = [&] {
    if (low == high || gamma == 0) return low;
    if (gamma == 1) return high;
    return std::isinf(low) || std::isinf(high) ? low + high : low + (high - low) * gamma;
  }();
  if (is_wide && !core::is_floating(type) && std::abs(between) >= 0x1p53L)
    return std::rint(between);
  const double numpys = is_median_ ? mean_of(low, high) : blend(position, low, high);
  const auto round = [this](Number own) { return rounded(result_type, static_cast<double>(own)); };
  // NumPy's arithmetic overflows for values far apart, and makes NaN beside an infinity.
  const bool is_between = std::isfinite(numpys) && numpys >= round(low) && numpys <= round(high);
  return is_between ? numpys : round(between);
}

double QuantileRule::blend(const Position& position, Number low, Number high) const {
  // NumPy takes the difference in the values' own type, where that of signed integers may wrap.
  const double difference =
      core::is_floating(type)
          ? rounded(arithmetic_of(type), static_cast<double>(high) - static_cast<double>(low))
          : static_cast<double>(high - low);
  const auto round = [this](double value) { return rounded(result_type, value); };
  if (position.gamma < 0.5)
    return round(static_cast<double>(low) + round(difference * round(position.gamma)));
  const double rest = round(rounded(position_type, 1 - position.gamma));
  return round(static_cast<double>(high) - round(difference * rest));
}

double QuantileRule::mean_of(Number low, Number high) const {
  const SampleType sum_type = result_type == SampleType::f16 ? SampleType::f32 : result_type;
  const double sum = rounded(sum_type, static_cast<double>(low) + static_cast<double>(high));
  return rounded(result_type, sum / 2);
}

}  // namespace cohist::query
