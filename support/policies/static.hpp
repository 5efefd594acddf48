#pragma once

#include "support/policy.hpp"

namespace cohist::support::policies {

/// Each worker takes one equal part, whatever its pace.
struct Static {
  COHIST_PORTABLE static std::uint64_t chunks_to_claim(const Turn& turn) {
    return turn.claims == 0 ? divide_up(turn.total(), turn.workers) : 0;
  }
};

}  // namespace cohist::support::policies
