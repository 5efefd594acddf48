// The ways in which an axis works out its edges. Only given edges are stored.
#pragma once

#include <cstddef>
#include <span>
#include <variant>
#include <vector>

#include "cohist/axis.hpp"

namespace cohist::core {

/// numpy.linspace: each step is rounded to the type `arithmetic`, and the result to `result`.
class LinspaceEdges {
 public:
  LinspaceEdges(std::size_t bins, double lo, double hi, SampleType arithmetic, SampleType result);
  [[nodiscard]] Number operator[](std::size_t index) const;
  void copy(std::size_t first, std::span<double> edges) const;

  /// Whether all edges are finite and distinct, without which NumPy gives up.
  [[nodiscard]] bool usable() const;
  bool operator==(const LinspaceEdges&) const = default;

 private:
  std::size_t bins_;
  double lo_;
  double hi_;
  SampleType arithmetic_;
  SampleType result_;
  double step_;
};

/// For ranges too narrow or too wide for doubles. Edges are worked out as Numbers and rounded up
/// to doubles, which moves no double to another bin. They may repeat.
struct ExtendedEdges {
  std::size_t bins;
  Number lo;
  Number hi;

  [[nodiscard]] Number operator[](std::size_t index) const;
  bool operator==(const ExtendedEdges&) const = default;
};

/// Exact fractions of a span of integers, rounded up, which moves no integer to another bin.
/// They repeat if there are more bins than integers.
class WholeEdges {
 public:
  WholeEdges(std::size_t bins, Number lo, Number hi);
  [[nodiscard]] Number operator[](std::size_t index) const;
  void copy(std::size_t first, std::span<double> edges) const;

  /// The low 64 bits of each.
  void copy(std::size_t first, std::span<std::uint64_t> edges) const;
  bool operator==(const WholeEdges&) const = default;

 private:
  __extension__ using Wide = __int128;

  template <class Integer, class Stored>
  void copy_as(std::size_t first, std::span<Stored> edges) const;

  std::size_t bins_;
  Wide lo_;
  Wide whole_step_;
  std::uint64_t remainder_;
};

/// The values of a floating type that have only so many bits after the leading one, and an edge
/// beyond them at each end.
struct FloatingEdges {
  SampleType type;
  unsigned bits;

  [[nodiscard]] std::size_t bins() const;
  [[nodiscard]] Number operator[](std::size_t index) const;
  bool operator==(const FloatingEdges&) const = default;
};

/// The bits that a floating type has after the leading one.
[[nodiscard]] unsigned fraction_bits(SampleType type);

using EdgeRule =
    std::variant<LinspaceEdges, ExtendedEdges, WholeEdges, FloatingEdges, std::vector<Number>>;

/// The edges of a regular axis for samples of `type`. NumPy works in that type when the range came
/// from the samples, and in doubles otherwise.
[[nodiscard]] EdgeRule regular_edges(std::size_t bins, Number lo, Number hi, SampleType type,
                                     bool range_from_samples);

}  // namespace cohist::core
