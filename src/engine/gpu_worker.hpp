#pragma once

#include <array>

#include "src/engine/job.hpp"
#include "src/engine/platform.hpp"

namespace cohist::engine {

/// Keeps a GPU busy with input that it reads in place. No thread is set aside for that: the calling
/// thread polls between the pieces that it counts.
class GpuWorker {
 public:
  /// The GPU must be prepared. `shared_histogram` is null on the host worklist.
  GpuWorker(Gpu& gpu, const Job& job, const support::Side& side, std::uint64_t* shared_histogram);

  /// The first call clears the shared histogram.
  void poll();

  /// Call when the CPU has finished. Returns once the GPU's counts are in `totals`.
  Account finish(std::uint64_t* totals, const Poll& while_waiting);

 private:
  void launch_leases();

  Gpu& gpu_;
  const Job& job_;
  support::ChunkList list_;
  const std::byte* samples_;
  bool all_launched_ = false;
  support::LeaseTerms terms_;
  std::uint64_t* shared_histogram_;
  bool cleared_ = false;
  bool published_ = false;
  support::LeasePacer pacer_;
  std::array<std::uint64_t, lane_depth> recent_leases_{};  // in chunks, the newest first
  Account account_;
};

}  // namespace cohist::engine
