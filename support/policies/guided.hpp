#pragma once

#include "support/policy.hpp"

namespace cohist::support::policies {

/// Guided self-scheduling: a worker's equal share of what is left.
struct Guided {
  COHIST_PORTABLE static std::uint64_t chunks_to_claim(const Turn& turn) {
    return divide_up(turn.left(), turn.workers);
  }
};

}  // namespace cohist::support::policies
