#include "src/core/log_axis.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "cohist/error.hpp"

namespace cohist::core {

Axis logarithmic_axis(std::uint64_t bins, Number lo, Number hi) {
  if (!(lo > 0 && lo <= hi && std::isfinite(hi)))
    throw InvalidArgument("a logarithmic range must be positive, finite and rising");
  if (lo == hi)
    return logarithmic_axis(bins, std::max<Number>(lo / 2, DBL_TRUE_MIN),
                            std::min<Number>(hi * 2, DBL_MAX));
  // In extended precision, so that powers of ten come out as themselves.
  const Number first = std::log10(lo);
  const Number span = std::log10(hi) - first;
  std::vector<Number> edges{lo};
  while (edges.size() < bins) {
    const Number exponent =
        first + span * static_cast<Number>(edges.size()) / static_cast<Number>(bins);
    const Number decade = std::round(exponent);
    edges.push_back(static_cast<double>(
        std::pow(10.0L, std::abs(exponent - decade) < 1e-15L ? decade : exponent)));
  }
  edges.push_back(hi);
  if (std::ranges::adjacent_find(edges, std::greater_equal{}) != edges.end()) {
    throw InvalidArgument("the range is too narrow for so many logarithmic bins");
  }
  return Axis::variable(std::move(edges));
}

}  // namespace cohist::core
