#include "src/experiment/axis_rule.hpp"

#include <algorithm>
#include <cmath>

#include "cohist/error.hpp"
#include "src/core/log_axis.hpp"

namespace cohist::experiment {

AxisRule AxisRule::over(const AxisRule& usual) const {
  AxisRule rule = range || edges || bits || logarithmic ? *this : usual;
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
  if (logarithmic) {
    if (range) return core::logarithmic_axis(bin_count(), range->first, range->second);
    const Extent extent = find_extent();
    if (extent.min > extent.max) throw Error("--log needs positive samples, and there are none");
    return core::logarithmic_axis(bin_count(), extent.min, extent.max);
  }
  if (bits) return Axis::integer(bin_count(), 0, std::ldexp(1.0L, static_cast<int>(*bits)));
  if (range) return Axis::regular(bin_count(), range->first, range->second, type);
  if (spans_extent(type)) return Axis::regular(bin_count(), find_extent());
  return type == SampleType::u8 ? Axis::integer(256, 0, 256) : Axis::integer(256, -128, 128);
}

std::optional<Axis> whole_bins(const Extent& extent, std::uint64_t most) {
  const Number values = extent.max - extent.min + 1;
  const Number width = std::ceil(values / static_cast<Number>(most));
  const Number bins = std::ceil(values / width);
  const Number end = extent.min + bins * width;
  if (extent.min > extent.max || extent.min < -0x1p63L || end > 0x1p64L || values >= 0x1p63L)
    return std::nullopt;
  return Axis::integer(static_cast<std::uint64_t>(bins), extent.min, end);
}

}  // namespace cohist::experiment
