#pragma once

#include "support/policy.hpp"

namespace cohist::support::policies {

/// One chunk at a time, as in Chai's HSTI.
struct Fixed {
  COHIST_PORTABLE static std::uint64_t chunks_to_claim(const Turn& /*turn*/) { return 1; }
};

}  // namespace cohist::support::policies
