#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <vector>

#include "cohist/samples.hpp"

namespace cohist {

namespace core {
class Labels;
}

/// Holds every double and every 64-bit integer exactly.
using Number = long double;
static_assert(std::numeric_limits<Number>::digits >= 64);

inline constexpr std::uint64_t max_bins = std::uint64_t{1} << 27;

/// The least and the greatest finite sample. With no finite sample, min > max.
struct Extent {
  SampleType type = SampleType::f64;
  Number min = std::numeric_limits<Number>::infinity();
  Number max = -std::numeric_limits<Number>::infinity();
};

/// The edges of the bins. A sample x is in bin i when edge(i) <= x < edge(i + 1), compared as exact
/// numbers. An Axis is immutable and cheap to copy. The factories throw InvalidArgument.
class Axis {
 public:
  enum class Kind : std::uint8_t { regular, integer, variable };

  /// The edges that numpy.histogram gives samples of `type` for range=(lo, hi).
  [[nodiscard]] static Axis regular(std::uint64_t bins, Number lo, Number hi,
                                    SampleType type = SampleType::f64);

  /// The edges that numpy.histogram gives without a range. See Engine::extent.
  [[nodiscard]] static Axis regular(std::uint64_t bins, const Extent& extent);

  /// Puts an integer x with lo <= x < hi in bin (x - lo) * bins / (hi - lo), rounded down.
  [[nodiscard]] static Axis integer(std::uint64_t bins, Number lo, Number hi);

  /// Strictly increasing edges. Those that are not 64-bit integers are rounded to doubles.
  [[nodiscard]] static Axis variable(std::vector<Number> edges);

  template <class Container>
  [[nodiscard]] static Axis variable(const Container& edges) {
    return variable(std::vector<Number>(std::begin(edges), std::end(edges)));
  }

  /// As variable(), but edges may repeat, as NumPy's may.
  [[nodiscard]] static Axis sorted(std::vector<Number> edges);

  /// Needs no range: it has 2^bits bins for each power of two, and so a bin for every finite value
  /// of `type`. Its kind is variable.
  [[nodiscard]] static Axis floating(unsigned bits = 7, SampleType type = SampleType::f64);

  [[nodiscard]] Kind kind() const noexcept;
  [[nodiscard]] std::size_t bins() const noexcept;

  /// Edge 0 to bins(). Each is a double or an integer.
  [[nodiscard]] Number edge(std::size_t index) const;

  /// Many edges at once, from `first` on, as the nearest doubles. Those below 2^53 are exact.
  void copy_edges(std::size_t first, std::span<double> edges) const;

  /// Whether the last bin includes its upper edge, as it does except on the integer axis.
  [[nodiscard]] bool includes_upper_edge() const noexcept { return kind() != Kind::integer; }

  /// Axes are equal when their edges and includes_upper_edge() are.
  [[nodiscard]] bool operator==(const Axis& other) const;

 private:
  friend class core::Labels;

  struct Edges;
  explicit Axis(Edges edges);

  std::shared_ptr<const Edges> edges_;
};

}  // namespace cohist
