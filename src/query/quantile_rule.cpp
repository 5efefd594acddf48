#include "src/query/quantile_rule.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <ranges>

#include "cohist/error.hpp"
#include "src/core/number_text.hpp"
#include "src/core/sample_values.hpp"

namespace cohist::query {

QuantileRule::QuantileRule(SampleType sample_type, const Quantiles& wanted)
    : kernels::QuantileRule{sample_type,
                            {},
                            wanted.method,
                            wanted.skip_nan ? Nans::skipped : Nans::spread},
      q(wanted.q) {
  using enum QuantileMethod;
  if (static_cast<int>(type) >= core::sample_type_count || method > nearest)
    throw InvalidArgument("the values' type or the method is not one of its enumeration");
  keys = core::sort_keys_of(type);
  interpolates = method != inverted_cdf && method != closest_observation && method != lower &&
                 method != higher && method != nearest;
  if (!interpolates && size_of(type) == 8) stored_type = type;
  for (const double fraction : q) {
    if (std::isnan(fraction) || fraction < 0 || fraction > 1)
      throw InvalidArgument("a quantile must be from 0 to 1, not " + core::exact_text(fraction));
  }
}

QuantileRule QuantileRule::median(SampleType type, Nans nans) {
  QuantileRule rule(type, {{0.5}, QuantileMethod::midpoint});
  rule.nans = nans;
  rule.is_median = true;
  // NumPy has no bfloat16, so those values count as floats.
  if (core::is_floating(type)) rule.result_type = type == SampleType::bf16 ? SampleType::f32 : type;
  return rule;
}

QuantileRule QuantileRule::of_bits(SampleType type) {
  using enum SampleType;
  QuantileRule rule(type, {{0}, QuantileMethod::lower});
  rule.nans = Nans::sorted_last;
  rule.stored_type =
      std::array{u8, u16, u32, u64}.at(static_cast<unsigned>(std::countr_zero(size_of(type))));
  return rule;
}

/// NumPy compares a part of all weight with q in the type of q, so each q becomes the least double
/// that reaches it there.
void QuantileRule::weigh() {
  if (method != QuantileMethod::inverted_cdf)
    throw InvalidArgument("only the method inverted_cdf takes weights");
  is_weighted = true;
  for (double& fraction : q) {
    const auto all =
        std::views::iota(std::int64_t{0}, std::bit_cast<std::int64_t>(std::abs(fraction)));
    const auto falls_short = [&](std::int64_t bits) {
      return kernels::rounded(position_type, std::bit_cast<double>(bits)) < fraction;
    };
    if (position_type != SampleType::f64)
      fraction = std::bit_cast<double>(*std::ranges::partition_point(all, falls_short));
  }
  position_type = SampleType::f64;
}

}  // namespace cohist::query
