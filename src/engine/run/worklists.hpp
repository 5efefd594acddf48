// The two sides of a run, with leases that suit the speed of counting.
#pragma once

#include "src/engine/run/shared_histogram.hpp"
#include "support/worklist/sides.hpp"

namespace cohist::engine {

struct Worklists : support::Sides {
  /// `first_gpu` is prepared, or is null if none takes part yet. `shared` is set on the shared
  /// worklist.
  void prepare(const Job& job, Gpu* first_gpu, SharedHistogram* shared);

  support::StagingRing ring;  ///< has buffers if threads serve blocks
};

}  // namespace cohist::engine
