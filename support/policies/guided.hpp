#pragma once

#include "support/policy.hpp"

namespace cohist::support::policies {

/// Guided self-scheduling (Polychronopoulos and Kuck, 1987): a worker's equal share of what is
/// left, divided by k.
struct Guided {
  std::uint64_t k = 1;
  std::uint64_t min = 1;

  void parameters(auto&& parameter) {
    parameter("k", k, 1, 1e6);
    parameter("min", min, 1, 1e12);
  }

  [[nodiscard]] COHIST_PORTABLE std::uint64_t chunks_to_claim(const Turn& turn) const {
    const std::uint64_t left = turn.left();
    return left == 0 ? 0 : greater(divide_up(left, k * turn.workers), min);
  }
};

}  // namespace cohist::support::policies
