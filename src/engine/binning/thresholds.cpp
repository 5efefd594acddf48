#include "src/engine/binning/thresholds.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "kernels/cpu/targets.hpp"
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

  /// Whether quick_first_keys() serves for the edges between these two.
  [[nodiscard]] bool are_ordinary(double first, double last) const {
    return first > ordinary_from_ && last < ordinary_to_;
  }

  /// first_key() without extended precision, as a loop that is vectorised.
  static void quick_first_keys(kernels::Keys<Bits> keys, const double* __restrict edges,
                               std::size_t count, Bits* __restrict found) {
    if constexpr (sizeof(Bits) >= 4) {
      using Real = std::conditional_t<sizeof(Bits) == 4, float, double>;
      for (std::size_t index = 0; keys.negative_flip != 0 && index < count; ++index) {
        const auto nearest = static_cast<Real>(edges[index]);
        const Bits key = keys.key(std::bit_cast<Bits>(nearest == 0 ? Real{0} : nearest));
        const Bits of_negative_zero = nearest == 0 ? key - 1 : key;
        found[index] = nearest < edges[index] ? key + 1 : of_negative_zero;
      }
    }
    for (std::size_t index = 0; keys.negative_flip == 0 && index < count; ++index) {
      const auto whole = static_cast<std::int64_t>(edges[index]);
      found[index] =
          keys.key(static_cast<Bits>(whole + (static_cast<double>(whole) < edges[index] ? 1 : 0)));
    }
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
  using QuickFirstKeys = kernels::cpu::Targets<KeyFinder<Bits>::quick_first_keys>;
  std::vector<Bits> thresholds(bins.size() + 1);
  std::array<double, 256> nearest{};
  for (std::size_t first = bins.begin; first <= bins.end;) {
    // The last edge goes by itself, since its bin may include it.
    const std::size_t count = std::clamp<std::size_t>(bins.end - first, 1, nearest.size());
    axis.copy_edges(first, std::span(nearest).first(count));
    if (first < bins.end && finder.are_ordinary(nearest.front(), nearest.at(count - 1))) {
      QuickFirstKeys::run(core::keys_of<Bits>(type), nearest.data(), count,
                          &thresholds[first - bins.begin]);
      first += count;
      continue;
    }
    for (const std::size_t end = first + count; first < end; ++first) {
      const Number edge = axis.edge(first);
      const bool strictly = first == axis.bins() && axis.includes_upper_edge();
      if (!finder.reachable(edge, strictly)) {
        thresholds.resize(first - bins.begin);
        return thresholds;
      }
      thresholds[first - bins.begin] = finder.first_key(edge, strictly);
    }
  }
  return thresholds;
}

template std::vector<std::uint8_t> thresholds_of(const Axis&, SampleType, support::Range);
template std::vector<std::uint16_t> thresholds_of(const Axis&, SampleType, support::Range);
template std::vector<std::uint32_t> thresholds_of(const Axis&, SampleType, support::Range);
template std::vector<std::uint64_t> thresholds_of(const Axis&, SampleType, support::Range);

}  // namespace cohist::engine
