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
  GpuWorker(Gpu& gpu, const Job& job, const Worklists& lists);

  /// Launches whatever is due.
  void poll();

  [[nodiscard]] bool all_launched() const { return all_launched_; }

  /// What the host has claimed for it.
  [[nodiscard]] const Account& account() const { return account_; }

 private:
  /// Returns whether there was room and work for a launch.
  bool claim_and_launch();

  Gpu& gpu_;
  const Job& job_;
  const support::Side& side_;
  bool all_launched_ = false;
  support::Claimer claimer_;
  support::Timekeeper time_;
  std::array<std::uint64_t, queue_depth> recent_launches_{};  // in samples, the newest first
  Account account_;
};

}  // namespace cohist::engine
