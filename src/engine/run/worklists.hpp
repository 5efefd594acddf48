// What each side of a run claims from: its list of chunks, the counter behind that, and its leases.
#pragma once

#include <cstdint>

#include "src/engine/run/shared_histogram.hpp"

namespace cohist::engine {

class Worklists {
 public:
  /// `first_gpu` is prepared, or is null if none takes part yet. `shared` is set on the shared
  /// worklist.
  void lay_out(const Job& job, Gpu* first_gpu, SharedHistogram* shared);

  support::Side cpu;
  support::Side gpu;          ///< with the same list, unless the split is static
  support::StagingRing ring;  ///< has buffers if threads serve blocks
  support::SideState cpu_state;
  support::SideState gpu_state;  ///< of threads that claim for GPUs; blocks have their own

 private:
  struct Counters {
    support::ClaimCounter cpu;
    support::ClaimCounter gpu;
  };

  void share(const Job& job, SharedHistogram& shared, Counters& counters);
  void set_first_leases_aside(const Job& job);

  // On the host worklist, and for a part that only threads claim from.
  alignas(64) std::uint64_t cpu_counter_ = 0;
  alignas(64) std::uint64_t gpu_counter_ = 0;
  support::SideProgress cpu_progress_;
  support::SideProgress gpu_progress_;
};

}  // namespace cohist::engine
