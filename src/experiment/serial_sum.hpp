#pragma once

#include <vector>

#include "cohist/axis.hpp"

namespace cohist::experiment {

/// An exact sum by another method than the engine's, to check that one: Shewchuk's, which keeps
/// what each addition rounds off.
class SerialSum {
 public:
  void add(Number value);

  /// Of the sum less `value`: -1, 0 or 1. Both are finite.
  [[nodiscard]] int compare(Number value) const;

  /// Whether that is the nearest double, with ties to even.
  [[nodiscard]] bool rounds_to(double value) const;

  /// To about 64 bits.
  [[nodiscard]] Number roughly() const;

 private:
  std::vector<Number> parts_;  // in rising size, with no bit in common and none zero
  Number specials_ = 0;        // of the infinities and NaNs
};

}  // namespace cohist::experiment
