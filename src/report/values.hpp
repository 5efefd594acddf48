#pragma once

#include <cstddef>
#include <string>

#include "cohist/histogram.hpp"
#include "src/core/slots.hpp"

namespace cohist::report {

/// The counts or sums of a histogram of one row, whatever their type, as exact numbers.
class Values {
 public:
  explicit Values(const Histogram& histogram) : slots_(histogram) {}

  [[nodiscard]] bool are_counts() const { return slots_.weights == Weights::none; }
  [[nodiscard]] bool are_reals() const { return slots_.weights == Weights::reals; }

  /// Only reals have them.
  [[nodiscard]] Values squares() const;

  [[nodiscard]] std::size_t bins() const { return slots_.row_slots - core::slots_beside_bins; }

  /// Underflow, the bins, overflow, NaN.
  [[nodiscard]] Number slot(std::size_t index) const;
  [[nodiscard]] Number bin(std::size_t index) const { return slot(index + 1); }
  [[nodiscard]] Number underflow() const { return slot(0); }
  [[nodiscard]] Number overflow() const { return slot(bins() + 1); }
  [[nodiscard]] Number nan() const { return slot(bins() + 2); }

  /// Of the bins and the three tallies.
  [[nodiscard]] Number total() const;

  /// So that it reads back as it is.
  [[nodiscard]] std::string exact_text(Number value) const;

  /// For a person: "1,234" or "0.125".
  [[nodiscard]] std::string short_text(Number value) const;

 private:
  core::Slots slots_;
  std::size_t first_ = 0;
};

}  // namespace cohist::report
