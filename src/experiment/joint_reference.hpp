#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cohist/histogram.hpp"
#include "src/experiment/reference.hpp"
#include "src/experiment/serial_sum.hpp"

namespace cohist::experiment {

/// As Reference, for several axes or for weights.
class JointReference {
 public:
  explicit JointReference(const std::vector<Axis>& axes);

  void add(std::span<const Samples> columns, const std::optional<Samples>& weights);

  /// A real sum must be the exact one, rounded.
  [[nodiscard]] std::optional<std::string> difference(const Histogram& histogram) const;

 private:
  [[nodiscard]] std::size_t slot_of(std::span<const Samples> columns, std::uint64_t record) const;

  std::vector<Reference> axes_;
  std::vector<SerialSum> sums_;  // underflow, the bins, overflow, NaN
};

}  // namespace cohist::experiment
