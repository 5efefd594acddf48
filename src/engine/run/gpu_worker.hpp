#pragma once

#include <array>

#include "src/engine/job.hpp"
#include "src/engine/platform/platform.hpp"
#include "src/engine/run/accounts.hpp"
#include "src/engine/run/worklists.hpp"

namespace cohist::engine {

/// Keeps a GPU busy, unless threads launch what they stage. No thread is set aside for that: the
/// calling thread polls between the pieces that it counts.
class GpuWorker {
 public:
  /// The GPU must be prepared. Blocks that claim for themselves start at once.
  GpuWorker(Gpu& gpu, const Job& job, Worklists& lists);

  /// Claims and launches while the GPU has room. Other GPUs have `others_backlog` chunks to count.
  void poll(std::uint64_t others_backlog);

  [[nodiscard]] bool all_launched() const { return all_launched_; }

  /// The chunks that were launched and unfinished at the last poll.
  [[nodiscard]] std::uint64_t backlog() const;

  /// What the host has claimed for it.
  [[nodiscard]] const Account& account() const { return account_; }

 private:
  support::Range next_lease(std::uint64_t others_backlog);
  support::Range next_by_policy();

  Gpu& gpu_;
  const Job& job_;
  support::Side side_;
  support::PaceMeter& meter_;
  bool all_launched_;
  support::LeasePacer pacer_;
  support::Claimer claimer_{true};
  std::array<std::uint64_t, queue_depth> recent_leases_{};  // in chunks, the newest first
  unsigned in_flight_ = 0;
  Account account_;
};

}  // namespace cohist::engine
