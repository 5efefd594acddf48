#include "src/report/statistics.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "src/report/scale.hpp"

namespace cohist::report {
namespace {

struct Figure {
  Number value = 0;  // infinite beyond the bins
  Number doubt = 0;  // the width of the bins that it rests on
};

class Distribution {
 public:
  Distribution(const Histogram& histogram, bool integers)
      : values_(histogram), axis_(histogram.axis()), integers_(integers) {}

  [[nodiscard]] Figure mean() const {
    Figure sum;
    Number count = 0;
    for (std::size_t bin = 0; bin < axis_.bins(); ++bin) {
      const Number weight = values_.bin(bin);
      if (weight == 0) continue;
      const Figure middle = within(bin, 0.5);
      sum = {sum.value + weight * middle.value, sum.doubt + weight * middle.doubt};
      count += weight;
    }
    return {sum.value / count, sum.doubt / count};
  }

  [[nodiscard]] Figure percentile(unsigned percent) const {
    if (values_.are_reals()) return at_weight(ranked() * percent / 100);
    const Number place = (ranked() - 1) * percent / 100;
    const Figure below = at_weight(std::floor(place) + 0.5L);
    const Figure above = at_weight(std::ceil(place) + 0.5L);
    if (std::isinf(below.value)) return below;
    if (std::isinf(above.value)) return above;
    return {std::lerp(below.value, above.value, place - std::floor(place)),
            std::max(below.doubt, above.doubt)};
  }

 private:
  /// Samples are taken to be spread evenly over what a bin can hold.
  [[nodiscard]] Figure within(std::size_t bin, Number part) const {
    Number least = axis_.edge(bin);
    Number most = axis_.edge(bin + 1);
    if (std::isinf(least) || std::isinf(most)) return {std::isinf(least) ? least : most, 0};
    if (integers_) {
      least = std::ceil(least);
      most = bin + 1 == axis_.bins() && axis_.includes_upper_edge() ? std::floor(most)
                                                                    : std::ceil(most) - 1;
    }
    return {std::lerp(least, most, part), most - least};
  }

  [[nodiscard]] Number ranked() const { return values_.total() - values_.nan(); }

  /// The value that has so much weight below it.
  [[nodiscard]] Figure at_weight(Number weight) const {
    if (weight < values_.underflow()) return {-HUGE_VALL};
    weight -= values_.underflow();
    for (std::size_t bin = 0; bin < axis_.bins(); ++bin) {
      const Number own = values_.bin(bin);
      if (weight < own) return within(bin, weight / own);
      weight -= own;
    }
    return {HUGE_VALL};
  }

  Values values_;
  const Axis& axis_;
  bool integers_;
};

std::string text_of(const Figure& figure) {
  if (std::isinf(figure.value)) return figure.value < 0 ? "below" : "above";
  if (figure.doubt == 0) return number_label(figure.value, 0.01);
  return std::string("~").append(number_label(figure.value, figure.doubt / 2));
}

}  // namespace

std::string describe_distribution(const Histogram& histogram, bool integers) {
  const Values values(histogram);
  const Number outside = values.underflow() + values.overflow();
  bool has_any = false;
  for (std::size_t slot = 0; slot < values.bins() + 3; ++slot) {
    if (values.slot(slot) < 0 || !std::isfinite(values.slot(slot))) return "";
    has_any = has_any || (slot > 0 && slot <= values.bins() && values.slot(slot) > 0);
  }
  if (!has_any) return "";
  const Distribution distribution(histogram, integers);
  std::string text;
  if (const Figure mean = distribution.mean(); std::isfinite(mean.value)) {
    text = fmt::format("mean{} {}, ", outside > 0 ? " in range" : "", text_of(mean));
  }
  text += fmt::format("median {}", text_of(distribution.percentile(50)));
  for (const unsigned percent : {5U, 25U, 75U, 95U})
    text += fmt::format(", {}% {}", percent, text_of(distribution.percentile(percent)));
  return text;
}

}  // namespace cohist::report
