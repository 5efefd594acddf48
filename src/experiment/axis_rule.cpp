#include "src/experiment/axis_rule.hpp"

#include <algorithm>
#include <cmath>

namespace cohist::experiment {

AxisRule AxisRule::over(const AxisRule& usual) const {
  AxisRule rule = range || edges || bits ? *this : usual;
  rule.bins = bins ? bins : usual.bins;
  return rule;
}

std::uint64_t AxisRule::bin_count() const {
  constexpr unsigned usual_bits = 8;
  if (edges) return edges->size() - 1;
  return bins.value_or(std::uint64_t{1} << std::min(bits.value_or(usual_bits), usual_bits));
}

Axis AxisRule::axis(SampleType type, const std::function<Extent()>& find_extent) const {
  if (edges) return Axis::variable(*edges);
  if (bits) return Axis::integer(bin_count(), 0, std::ldexp(1.0L, static_cast<int>(*bits)));
  if (range) return Axis::regular(bin_count(), range->first, range->second, type);
  if (!bins && type == SampleType::u8) return Axis::integer(256, 0, 256);
  if (!bins && type == SampleType::i8) return Axis::integer(256, -128, 128);
  return Axis::regular(bin_count(), find_extent());
}

}  // namespace cohist::experiment
