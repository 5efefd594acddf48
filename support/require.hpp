#pragma once

#include "cohist/error.hpp"

namespace cohist::support {

/// Refuses a caller's argument, with the rule that it breaks.
inline void require(bool holds, const char* rule) {
  if (!holds) throw InvalidArgument(rule);
}

}  // namespace cohist::support
