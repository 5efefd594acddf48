#pragma once

#include <vector>

#include "cohist/engine.hpp"

namespace cohist::cli {

/// Sums of i64 weights over many blocks, of which only the final ones must fit 64 bits.
class ExactSums {
 public:
  explicit ExactSums(const std::vector<Axis>& axes)
      : sums_(Layout{axes, Weights::signed_integers}) {}

  /// `part` has the same layout.
  void add(const Histogram& part);

  /// The samples lie in host memory.
  void add(const std::vector<Samples>& columns, const Samples& weights, Engine& engine,
           const Options& options);

  /// Throws Overflow if a sum does not fit.
  [[nodiscard]] Histogram finish() &&;

 private:
  __extension__ using Wide = __int128;

  void spill(const Histogram& part, int shift);

  Histogram sums_;
  std::vector<Wide> spilled_;  // the sums of the blocks that did not fit, if there were any
};

}  // namespace cohist::cli
