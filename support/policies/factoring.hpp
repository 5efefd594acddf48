#pragma once

#include "support/policy.hpp"

namespace cohist::support::policies {

/// Factoring (Hummel, Schonberg and Flynn, 1992; FAC2 in LB4OMP): claims come in batches of one for
/// each worker, and a batch shares out a k-th of what was left when it began.
struct Factoring {
  std::uint64_t k = 2;
  std::uint64_t min = 1;

  void parameters(auto&& parameter) {
    parameter("k", k, 1, 1e3);
    parameter("min", min, 1, 1e12);
  }

  /// The gap tells which batch is on, so the workers need share nothing else.
  [[nodiscard]] COHIST_PORTABLE std::uint64_t chunks_to_claim(const Turn& turn) {
    const std::uint64_t position = turn.total() - turn.left();
    COHIST_NO_UNROLL
    while (batch_end_ <= position && batch_end_ < turn.total()) {
      size_ = greater(divide_up(turn.total() - batch_end_, k * turn.workers), min);
      batch_end_ += size_ * turn.workers;
    }
    return size_;
  }

 private:
  std::uint64_t batch_end_ = 0;
  std::uint64_t size_ = 0;
};

}  // namespace cohist::support::policies
