#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/weighted_row.hpp"

namespace cohist::kernels::cpu {

/// A quickselect by weight, for any number of quantiles of one row. Reused from row to row.
class WeightedSelector {
 public:
  /// `q` is in order, and `found` gets a key for each. Returns whether all are certain.
  [[nodiscard]] bool select(std::span<const std::uint64_t> keys, std::span<const double> weights,
                            double greatest_weight, std::span<const double> q,
                            std::uint64_t* found);

 private:
  struct Item {
    std::uint64_t key;
    CutWeight weight;
  };

  /// Items whose keys lie between those of the other parts.
  struct Part {
    std::span<Item> items;
    Unsigned128 before;
    std::span<const WeightGoal> goals;
  };

  [[nodiscard]] std::uint64_t pivot_of(std::span<const Item> items);

  std::vector<Item> items_;
  std::vector<WeightGoal> goals_;
  std::vector<Part> pending_;
  std::uint64_t dice_ = 0;
};

}  // namespace cohist::kernels::cpu
