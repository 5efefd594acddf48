#pragma once

#include "support/policy.hpp"

namespace cohist::support::policies {

/// HGuided (Pérez, Bosque and Beivide, 2016; as in EngineCL): a worker's share of what is left, by
/// its power, divided by k. EngineCL is told the powers. Ours are measured unless `power` is given.
struct Hguided {
  float k = 2;
  std::uint64_t min = 1;
  float power = 0;  ///< the GPU's part of all the power

  void parameters(auto&& parameter) {
    parameter("k", k, 1, 1e6);
    parameter("min", min, 1, 1e12);
    parameter("power", power, 0, 1);
  }

  [[nodiscard]] COHIST_PORTABLE std::uint64_t chunks_to_claim(const TimedTurn& turn) const {
    if (power == 0 && !turn.measured()) return min;
    const float share = power == 0 ? turn.share() : given_share(turn);
    return greater(fraction_of(turn.left(), share / k), min);
  }

 private:
  [[nodiscard]] COHIST_PORTABLE float given_share(const TimedTurn& turn) const {
    const float of_side = turn.for_gpu ? power : 1 - power;
    return (turn.peers == turn.workers ? 1 : of_side) / static_cast<float>(turn.peers);
  }
};

}  // namespace cohist::support::policies
