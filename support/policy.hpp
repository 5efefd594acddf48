// A policy is a rule for the size of a claim. Each file in policies/ holds one, and the build finds
// them.
//
// A policy is a struct with a function chunks_to_claim(), which takes a Turn or a TimedTurn. Each
// worker has its own copy of the struct, so its members are that worker's state. See
// docs/policies.md.
#pragma once

#include <cstdint>

#include "support/portable.hpp"
#include "support/worklist/chunk_list.hpp"

namespace cohist::support {

/// The claims that suit a side's workers, as far as whoever sets up the run knows. Amounts are in
/// chunks. This is advice, which a policy may ignore.
struct Terms {
  std::uint64_t first = 1;      ///< a claim that is made before anything is known
  std::uint64_t grain = 1;      ///< less would not repay a claim
  std::uint64_t undivided = 0;  ///< so little is not worth two claims

  /// The longest claim that pays. It is given in seconds where nothing is known of the work.
  std::uint64_t most = ~std::uint64_t{0};
  float seconds = 0;

  // While threads merge their tables, a GPU can go on. Either they `leave` it so much, or it has
  // claimed so much `extra` by then.
  std::uint64_t leave = 0;
  std::uint64_t extra = 0;
};

/// What a worker knows when it is about to claim. Amounts are in chunks.
struct Turn {
  const ChunkList& list;
  const Terms& terms;
  std::uint64_t workers;  ///< all who claim from this list: threads, and blocks or whole GPUs
  std::uint64_t peers;    ///< those of them on this side
  bool for_gpu;
  std::uint64_t claims;  ///< by this worker so far
  std::uint64_t taken;
  std::uint64_t queued;       ///< the part of those that a whole GPU has yet to finish
  std::uint64_t last_chunks;  ///< in this worker's last claim, or 0 before its first
  float last_seconds = 0;     ///< from that claim until now
  float seconds = 0;          ///< the same for all its claims together

  [[nodiscard]] COHIST_PORTABLE std::uint64_t total() const { return list.chunks(); }

  /// The gap between the two ends. This reads their counters.
  [[nodiscard]] COHIST_PORTABLE std::uint64_t left() const { return list.left(); }

  /// The gap as the side's last claim saw it, which spares a block a trip across the link.
  [[nodiscard]] COHIST_PORTABLE std::uint64_t left_lately() const { return list.left_lately(); }
};

/// The CPU's or the GPU's workers on one list, and how fast they have been.
struct SidePace {
  std::uint64_t workers = 0;
  float rate = 0;  ///< chunks a second of the mean worker, or 0 until one has finished a claim
  std::uint64_t last_chunks = 0;  ///< in the claim that was finished last

  [[nodiscard]] COHIST_PORTABLE float power() const { return static_cast<float>(workers) * rate; }
};

/// A Turn with the pace of both sides. Only a policy that takes this pays for sharing that.
struct TimedTurn : Turn {
  SidePace cpu{};
  SidePace gpu{};

  [[nodiscard]] COHIST_PORTABLE SidePace own_side() const { return for_gpu ? gpu : cpu; }

  /// Whether each side that has workers has a rate.
  [[nodiscard]] COHIST_PORTABLE bool measured() const {
    return (cpu.workers == 0 || cpu.rate > 0) && (gpu.workers == 0 || gpu.rate > 0);
  }

  /// The part of all the power that one worker of this side has. It needs measured().
  [[nodiscard]] COHIST_PORTABLE float share() const {
    return own_side().rate / (cpu.power() + gpu.power());
  }
};

/// A fraction of some chunks, rounded up, and at least one.
COHIST_PORTABLE std::uint64_t fraction_of(std::uint64_t chunks, float fraction) {
  // Without the allowance, rounding would make a tenth of 30 a little more than 3.
  const float exact = static_cast<float>(chunks) * fraction * (1 - 1e-6F);
  return static_cast<std::uint64_t>(lesser(exact, 0x1p62F)) + 1;
}

}  // namespace cohist::support
