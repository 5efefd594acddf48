// A policy is a rule for the size of a claim. Each file in policies/ holds one, and the build finds
// them. Only the adaptive policy is built in, because its workers claim together: see LeaseBook.
//
// A policy is a struct with a function chunks_to_claim(), which takes a Turn or a TimedTurn. Each
// worker has its own copy of the struct, so its members are that worker's state. See
// docs/policies.md.
#pragma once

#include <cstdint>

#include "support/portable.hpp"
#include "support/worklist/chunk_list.hpp"

namespace cohist::support {

/// What a worker knows when it is about to claim. Amounts are in chunks.
struct Turn {
  const ChunkList& list;
  std::uint64_t workers;  ///< all who claim from this list: threads, and blocks or whole GPUs
  bool for_gpu;
  std::uint64_t claims;  ///< by this worker so far
  std::uint64_t taken;

  [[nodiscard]] COHIST_PORTABLE std::uint64_t total() const { return list.chunks(); }

  /// Reads the counter.
  [[nodiscard]] COHIST_PORTABLE std::uint64_t left() const { return total() - position_of(list); }

  /// Not inlined, or a kernel would hold a copy for each policy.
  [[nodiscard]] COHIST_PORTABLE_CALL static std::uint64_t position_of(const ChunkList& list) {
    return list.position();
  }
};

/// The CPU's or the GPU's workers on one list, and how fast they have been.
struct SidePace {
  std::uint64_t workers = 0;
  float rate = 0;  ///< chunks a second of the mean worker, or 0 until one has finished a claim
  std::uint64_t last_chunks = 0;  ///< in the claim that was finished last

  [[nodiscard]] COHIST_PORTABLE float power() const { return static_cast<float>(workers) * rate; }
};

/// A Turn with measurements. Only a policy that takes this pays for them.
struct TimedTurn : Turn {
  std::uint64_t last_chunks = 0;  ///< in this worker's last claim, or 0 before its first
  float last_seconds = 0;         ///< from that claim until its work was done
  float seconds = 0;              ///< the same for all its claims together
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
