#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cohist/histogram.hpp"

namespace cohist::experiment {

[[nodiscard]] Number value_at(const Samples& samples, std::uint64_t index);

/// A plain serial count, by binary search among the edges as exact numbers. It shares no arithmetic
/// with the engine's binners.
class Reference {
 public:
  explicit Reference(Axis axis);

  /// Counts samples in host memory `times` over.
  void add(const Samples& samples, std::uint64_t times = 1);

  /// Takes in a count of other samples on the same axis.
  Reference& operator+=(const Reference& other);

  /// Where the histogram first differs from `times` these counts, or nothing.
  [[nodiscard]] std::optional<std::string> difference(const Histogram& histogram,
                                                      std::uint64_t times = 1) const;

  /// Among underflow, the bins, overflow and NaN.
  [[nodiscard]] std::size_t slot_of(Number value) const;

  [[nodiscard]] const Axis& axis() const { return axis_; }
  [[nodiscard]] const std::vector<std::uint64_t>& counts() const { return counts_; }

 private:
  void add(Number value, std::uint64_t times);
  [[nodiscard]] Number edge(std::size_t index) const;

  Axis axis_;
  std::vector<Number> edges_;  // kept only while they take little room
  std::vector<std::uint64_t> counts_;
  std::uint64_t underflow_ = 0;
  std::uint64_t overflow_ = 0;
  std::uint64_t nan_ = 0;
};

}  // namespace cohist::experiment
