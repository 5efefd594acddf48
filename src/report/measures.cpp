#include "src/report/measures.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "src/report/scale.hpp"

namespace cohist::report {
namespace {

class Distribution {
 public:
  Distribution(const Histogram& histogram, bool integers)
      : values_(histogram), axis_(histogram.axis()), integers_(integers) {}

  [[nodiscard]] Interval mean() const {
    Interval sum{0, 0};
    Number count = 0;
    for (std::size_t bin = 0; bin < axis_.bins(); ++bin) {
      const Number weight = values_.bin(bin);
      if (weight == 0) continue;
      const Interval own = values_of(bin);
      sum = {sum.low + weight * own.low, sum.high + weight * own.high};
      count += weight;
    }
    return {sum.low / count, sum.high / count};
  }

  [[nodiscard]] Interval percentile(double percent) const {
    if (values_.are_reals()) return at_weight(ranked() * percent / 100);
    const Number place = (ranked() - 1) * percent / 100;
    const Interval below = at_weight(std::floor(place));
    const Interval above = at_weight(std::ceil(place));
    const auto blend = [part = place - std::floor(place)](Number one, Number other, Number beyond) {
      if (one == other) return one;
      return std::isinf(one) || std::isinf(other) ? beyond : std::lerp(one, other, part);
    };
    return {blend(below.low, above.low, below.low), blend(below.high, above.high, above.high)};
  }

 private:
  /// Those that a bin can hold.
  [[nodiscard]] Interval values_of(std::size_t bin) const {
    const Interval edges{axis_.edge(bin), axis_.edge(bin + 1)};
    if (!integers_) return edges;
    const bool is_closed = bin + 1 == axis_.bins() && axis_.includes_upper_edge();
    return {std::ceil(edges.low), is_closed ? std::floor(edges.high) : std::ceil(edges.high) - 1};
  }

  [[nodiscard]] Number ranked() const { return values_.total() - values_.nan(); }

  /// The value that has so much weight below it.
  [[nodiscard]] Interval at_weight(Number weight) const {
    if (weight < values_.underflow()) return {-HUGE_VALL, axis_.edge(0)};
    weight -= values_.underflow();
    for (std::size_t bin = 0; bin < axis_.bins(); ++bin) {
      const Number own = values_.bin(bin);
      if (weight < own) return values_of(bin);
      weight -= own;
    }
    return {axis_.edge(axis_.bins()), HUGE_VALL};
  }

  Values values_;
  const Axis& axis_;
  bool integers_;
};

/// With two decimals, or four digits if that is more.
std::string exact_label(Number value, Number spread) {
  const Number scale =
      std::min(value != 0 ? std::abs(value) : 1, spread > 0 ? spread * 10 : HUGE_VALL);
  return number_label(value, std::min(0.01L, scale / 1000));
}

/// Rounded outwards, so that it still holds the figure.
std::string text_of(const Interval& figure, Number spread) {
  if (figure.is_exact()) return exact_label(figure.low, spread);
  const Number width = figure.high - figure.low;
  const Number size =
      std::isinf(width) ? std::min(std::abs(figure.low), std::abs(figure.high)) / 100 : width;
  const Number step = std::isnormal(size) ? std::pow(10.0L, std::floor(std::log10(size)) - 1) : 1;
  const std::string low = number_label(std::floor(figure.low / step + 1e-9L) * step, step);
  const std::string high = number_label(std::ceil(figure.high / step - 1e-9L) * step, step);
  if (std::isinf(figure.low) && std::isinf(figure.high)) return "unknown";
  if (std::isinf(figure.low)) return "below " + high;
  return std::isinf(figure.high) ? "above " + low : low + " to " + high;
}

}  // namespace

bool Measures::are_exact() const {
  return !mean_is_of_bins && mean.is_exact() &&
         std::ranges::all_of(percentiles, &Interval::is_exact);
}

std::optional<Measures> measures_in(const Histogram& histogram, bool integers,
                                    std::span<const double> percents) {
  const Values values(histogram);
  bool has_any = false;
  for (std::size_t slot = 0; slot < values.bins() + 3; ++slot) {
    if (values.slot(slot) < 0 || !std::isfinite(values.slot(slot))) return std::nullopt;
    has_any = has_any || (slot > 0 && slot <= values.bins() && values.slot(slot) > 0);
  }
  if (!has_any) return std::nullopt;
  const Distribution distribution(histogram, integers);
  Measures measures{distribution.mean(), {}, values.underflow() + values.overflow() > 0};
  for (const double percent : percents)
    measures.percentiles.push_back(distribution.percentile(percent));
  return measures;
}

std::string describe(const Measures& measures) {
  const Number spread = measures.percentiles.back().high - measures.percentiles.at(1).low;
  std::string text;
  if (std::isfinite(measures.mean.high - measures.mean.low)) {
    text = fmt::format("mean{} {}, ", measures.mean_is_of_bins ? " in range" : "",
                       text_of(measures.mean, spread));
  }
  text += fmt::format("median {}", text_of(measures.percentiles.front(), spread));
  for (std::size_t index = 1; index < chart_percents.size(); ++index)
    text += fmt::format(", {}% {}", chart_percents.at(index),
                        text_of(measures.percentiles.at(index), spread));
  return text;
}

}  // namespace cohist::report
