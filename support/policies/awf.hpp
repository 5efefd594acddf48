#pragma once

#include "support/policies/factoring.hpp"

namespace cohist::support::policies {

/// Adaptive weighted factoring (Banicescu, Velusamy and Devaprasad, 2003; AWF-B in
/// LB4OMP): factoring, with each claim times the worker's rate over the mean rate of all workers.
/// LB4OMP's rates favour recent claims. Ours weigh all time alike.
struct Awf : Factoring {
  [[nodiscard]] COHIST_PORTABLE std::uint64_t chunks_to_claim(const TimedTurn& turn) {
    const std::uint64_t size = Factoring::chunks_to_claim(turn);
    if (turn.claims == 0 || !turn.measured()) return size;
    const float rate = static_cast<float>(turn.taken) / turn.seconds;
    const float mean = (turn.cpu.power() + turn.gpu.power()) / static_cast<float>(turn.workers);
    return greater(fraction_of(size, rate / mean), min);
  }
};

}  // namespace cohist::support::policies
