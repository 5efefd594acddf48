#include "src/engine/binning/thresholds.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "src/core/sample_values.hpp"

namespace cohist::engine {
namespace {

/// Finds the first key whose value is at least an edge, or with `strictly`, above it.
template <class Bits>
class KeyFinder {
 public:
  explicit KeyFinder(SampleType type)
      : type_(type),
        keys_(core::keys_of<Bits>(type)),
        least_(value(keys_.lowest)),
        greatest_(value(keys_.highest)) {
    if (sizeof(Bits) == 2 && core::is_floating(type)) return;
    ordinary_from_ = std::max(static_cast<double>(least_), -0x1p53);
    ordinary_to_ = std::min(static_cast<double>(greatest_), 0x1p53);
  }

  [[nodiscard]] bool reachable(Number edge, bool strictly) const {
    return strictly ? edge < greatest_ : edge <= greatest_;
  }

  [[nodiscard]] Bits first_key(Number edge, bool strictly) const {
    if (edge < least_) return keys_.lowest;
    Bits key = keys_.key(static_cast<Bits>(bits_near(edge)));
    while (strictly ? value(key) <= edge : value(key) < edge) ++key;
    // -0.0 and 0.0 are one value with two keys.
    if (keys_.negative_flip != 0 && key == keys_.key(0)) --key;
    return key;
  }

  /// Whether quick_first_key() serves.
  [[nodiscard]] bool is_ordinary(double edge) const {
    return edge > ordinary_from_ && edge < ordinary_to_;
  }

  /// first_key() without extended precision, which is several times as fast.
  [[nodiscard]] Bits quick_first_key(double edge) const {
    if constexpr (sizeof(Bits) >= 4) {
      using Real = std::conditional_t<sizeof(Bits) == 4, float, double>;
      if (keys_.negative_flip != 0) {
        const auto nearest = static_cast<Real>(edge);
        const Bits key = keys_.key(std::bit_cast<Bits>(nearest)) + (nearest < edge ? 1 : 0);
        return nearest == 0 ? first_key(edge, false) : key;
      }
    }
    const auto whole = static_cast<std::int64_t>(edge);
    return keys_.key(static_cast<Bits>(whole + (static_cast<double>(whole) < edge ? 1 : 0)));
  }

 private:
  [[nodiscard]] Number value(Bits key) const { return core::value_of(type_, keys_.bits(key)); }

  /// One of the two values of the type around the edge.
  [[nodiscard]] std::uint64_t bits_near(Number edge) const {
    const auto nearest = static_cast<double>(edge);
    if (keys_.negative_flip != 0) return core::nearest_bits(type_, nearest);
    if (std::abs(nearest) < 0x1p53) {  // much quicker than converting a Number
      return static_cast<std::uint64_t>(static_cast<std::int64_t>(nearest));
    }
    return edge < 0 ? static_cast<std::uint64_t>(static_cast<std::int64_t>(edge))
                    : static_cast<std::uint64_t>(edge);
  }

  SampleType type_;
  kernels::Keys<Bits> keys_;
  Number least_;
  Number greatest_;
  double ordinary_from_ = 0;
  double ordinary_to_ = 0;
};

}  // namespace

template <class Bits>
std::vector<Bits> thresholds_of(const Axis& axis, SampleType type, support::Range bins) {
  const KeyFinder<Bits> finder(type);
  std::vector<Bits> thresholds;
  thresholds.reserve(bins.size() + 1);
  std::array<double, 256> nearest{};
  for (std::size_t index = bins.begin; index <= bins.end; ++index) {
    const std::size_t place = (index - bins.begin) % nearest.size();
    if (place == 0)
      axis.copy_edges(index,
                      std::span(nearest).first(std::min(nearest.size(), bins.end + 1 - index)));
    if (index < bins.end && finder.is_ordinary(nearest[place])) {
      thresholds.push_back(finder.quick_first_key(nearest[place]));
      continue;
    }
    const Number edge = axis.edge(index);
    const bool strictly = index == axis.bins() && axis.includes_upper_edge();
    if (!finder.reachable(edge, strictly)) break;
    thresholds.push_back(finder.first_key(edge, strictly));
  }
  return thresholds;
}

template std::vector<std::uint8_t> thresholds_of(const Axis&, SampleType, support::Range);
template std::vector<std::uint16_t> thresholds_of(const Axis&, SampleType, support::Range);
template std::vector<std::uint32_t> thresholds_of(const Axis&, SampleType, support::Range);
template std::vector<std::uint64_t> thresholds_of(const Axis&, SampleType, support::Range);

}  // namespace cohist::engine
