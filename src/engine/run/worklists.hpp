// The two sides of a run, with claims that suit the speed of counting.
#pragma once

#include "src/engine/platform/platform.hpp"
#include "support/worklist/sides.hpp"

namespace cohist::engine {

struct Worklists : support::Sides {
  /// `first_gpu` is prepared, or is null if none takes part yet.
  void prepare(const Job& job, Gpu* first_gpu);

  support::StagingRing ring;  ///< has buffers if threads serve blocks
};

}  // namespace cohist::engine
