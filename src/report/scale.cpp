#include "src/report/scale.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "cohist/error.hpp"
#include "src/core/number_text.hpp"
#include "support/portable.hpp"

namespace cohist::report {
namespace {

/// Whether `map` puts the edges equally far apart.
template <class Map>
bool is_even_under(const Axis& axis, const Map& map) {
  const Number first = map(axis.edge(0));
  const Number step = (map(axis.edge(axis.bins())) - first) / static_cast<Number>(axis.bins());
  if (!std::isfinite(step) || step <= 0) return false;
  for (std::size_t index = 1; index < axis.bins(); ++index) {
    if (std::abs(map(axis.edge(index)) - first - step * static_cast<Number>(index)) > step / 100)
      return false;
  }
  return true;
}

}  // namespace

std::string number_label(Number value, Number resolution) {
  if (!std::isfinite(value) || value == 0) return core::exact_text(value == 0 ? 0 : value);
  const auto exponent = [](Number number) {
    return static_cast<int>(std::floor(std::log10(std::abs(number)) + 1e-9L));
  };
  const int finest = std::isnormal(resolution) ? exponent(resolution) : exponent(value) - 3;
  const int digits = std::clamp(exponent(value) - finest + 1, 1, 20);
  // Whole numbers are written out while they are short, or when every digit counts.
  const bool written_out =
      finest >= 0 && (exponent(value) < 6 || exponent(value) - digits < 3) && exponent(value) < 20;
  if (std::abs(value) < resolution / 1000) return "0";
  return written_out ? fmt::format("{:.0f}", value) : fmt::format("{:.{}g}", value, digits);
}

std::string edge_label(const Axis& axis, std::size_t index) {
  const Number edge = axis.edge(index);
  std::string exact = core::exact_text(edge);
  if (exact.size() <= 8) return exact;
  Number gap = std::abs(edge) / 1000;
  if (index > 0) gap = std::min(gap, edge - axis.edge(index - 1));
  if (index < axis.bins()) gap = std::min(gap, axis.edge(index + 1) - edge);
  return gap > 0 ? number_label(edge, gap) : exact;
}

bool is_even(const Axis& axis) {
  return is_even_under(axis, [](Number edge) { return edge; });
}

Scale::Scale(Axis axis, bool equal_bins)
    : axis_(std::move(axis)), lo_(axis_.edge(0)), hi_(axis_.edge(axis_.bins())) {
  const bool is_variable = axis_.kind() == Axis::Kind::variable && !is_even(axis_);
  if (is_variable && lo_ > 0 && is_even_under(axis_, [](Number edge) { return std::log(edge); })) {
    kind_ = Kind::logarithmic;
  } else if (!is_variable || (!equal_bins && std::isfinite(hi_ - lo_))) {
    kind_ = Kind::linear;
  }
}

double Scale::place_of(Number value) const {
  return static_cast<double>(kind_ == Kind::linear ? (value - lo_) / (hi_ - lo_)
                                                   : std::log(value / lo_) / std::log(hi_ / lo_));
}

double Scale::place_of_edge(std::size_t index) const {
  if (kind_ != Kind::by_bin) return place_of(axis_.edge(index));
  return static_cast<double>(index) / static_cast<double>(axis_.bins());
}

double Scale::place_of_edge(const Axis& axis, std::size_t index) const {
  return kind_ == Kind::by_bin ? place_of_edge(index) : place_of(axis.edge(index));
}

Scale common_scale(const Result& result) {
  Scale common(result.axis(), false);
  for (const Channel& channel : result.channels) {
    if (channel.histogram.axis() == result.axis()) continue;
    const Scale own(channel.histogram.axis(), false);
    if (std::max(common.kind_, own.kind_) == Scale::Kind::by_bin) {
      throw Error("axes with an infinite edge can be overlaid only if they are the same");
    }
    if (own.kind_ != common.kind_) common.kind_ = Scale::Kind::linear;
    common.lo_ = std::min(common.lo_, own.lo_);
    common.hi_ = std::max(common.hi_, own.hi_);
  }
  return common;
}

std::vector<Scale::Tick> Scale::ticks(std::size_t most) const {
  most = std::max<std::size_t>(most, 2);
  if (kind_ == Kind::logarithmic && hi_ >= 10 * lo_) return decade_ticks(most);
  if (kind_ != Kind::by_bin) return round_ticks(most);
  std::vector<Tick> ticks;
  for (std::size_t index = 0; index <= axis_.bins();
       index += support::divide_up(axis_.bins(), most)) {
    ticks.push_back({place_of_edge(index), edge_label(axis_, index)});
  }
  return ticks;
}

std::vector<Scale::Tick> Scale::round_ticks(std::size_t most) const {
  const Number least_step = std::max<Number>((hi_ - lo_) / static_cast<Number>(most),
                                             axis_.kind() == Axis::Kind::integer ? 1 : 0);
  const Number step = round_step(least_step);
  std::vector<Tick> ticks;
  const Number first = std::ceil(lo_ / step - 1e-6L);
  // Numbers such as epoch times differ only in their last digits, so they count from the first.
  const bool are_alike = std::abs(lo_) >= std::max(1e6L, 1e3L * (hi_ - lo_));
  for (std::size_t index = 0; index <= most; ++index) {
    const Number value = (first + static_cast<Number>(index)) * step;
    if (value > hi_ + step * 1e-6L) break;
    const bool is_written_out = are_alike && std::abs(value) < 1e20L;
    ticks.push_back({std::clamp(place_of(value), 0.0, 1.0),
                     are_alike && index > 0
                         ? "+" + number_label(static_cast<Number>(index) * step, step)
                         : number_label(value, is_written_out ? std::min(step, 1.0L) : step)});
  }
  return ticks;
}

std::vector<Scale::Tick> Scale::decade_ticks(std::size_t most) const {
  const Number decades = std::log10(hi_ / lo_);
  const auto stride = static_cast<int>(std::ceil(decades / static_cast<Number>(most)));
  const bool has_room = 3 * decades <= static_cast<Number>(most) || decades < 2;
  std::vector<Tick> ticks;
  for (auto power = static_cast<int>(std::floor(std::log10(lo_))); power <= std::log10(hi_) + 1e-9L;
       ++power) {
    const Number decade = std::pow(10.0L, power);
    for (const int factor : {1, 2, 5}) {
      const double place = place_of(factor * decade);
      if (power % stride != 0 || (factor > 1 && !has_room) || place < -1e-9 || place > 1 + 1e-9)
        continue;
      ticks.push_back({std::clamp(place, 0.0, 1.0), number_label(factor * decade, decade)});
    }
  }
  return ticks;
}

Number round_step(Number least) {
  const Number unit = std::pow(10.0L, std::floor(std::log10(least)));
  for (const Number factor : {1, 2, 5}) {
    if (factor * unit >= least) return factor * unit;
  }
  return 10 * unit;
}

std::size_t bins_per_bar(std::size_t bins, std::size_t most) {
  const std::size_t fewest = support::divide_up(bins, most);
  for (std::size_t each = fewest; 2 * each <= 3 * fewest; ++each) {
    if (bins % each == 0) return each;
  }
  return fewest;
}

std::vector<Number> bar_heights(const Values& values, std::size_t bins_each, const View& view) {
  std::vector<Number> heights(support::divide_up(values.bins(), bins_each));
  for (std::size_t bin = 0; bin < values.bins(); ++bin) heights[bin / bins_each] += values.bin(bin);
  if (view.cumulative) {
    heights.front() += values.underflow();
    std::partial_sum(heights.begin(), heights.end(), heights.begin());
  }
  return heights;
}

bool wants_log_axis(const Histogram& histogram) {
  const Axis& axis = histogram.axis();
  const Values values(histogram);
  if (axis.kind() == Axis::Kind::variable || values.underflow() != 0 || axis.edge(0) <= 0 ||
      axis.edge(axis.bins()) < 100 * axis.edge(0))
    return false;
  const std::vector<Number> heights = bar_heights(values, bins_per_bar(axis.bins(), 64), {});
  return heights.size() >= 8 && heights.front() > std::reduce(heights.begin() + 1, heights.end());
}

Number log_unit(const Values& values, std::span<const Number> heights) {
  Number least = HUGE_VALL;
  for (const Number height : heights) least = height > 0 ? std::min(least, height) : least;
  return values.are_reals() && std::isfinite(least) ? least : 1;
}

}  // namespace cohist::report
