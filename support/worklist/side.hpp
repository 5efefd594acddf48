// One side of a run: the CPU's workers or the GPU's.
#pragma once

#include <bit>
#include <cstdint>

#include "support/all_policies.hpp"
#include "support/worklist/chunk_list.hpp"

namespace cohist::support {

/// A side's pace, for timed policies. If blocks claim, it lies in pinned memory.
struct SideProgress {
  alignas(128) std::uint64_t last_chunks = 0;
  std::uint64_t rate_bits = 0;  ///< SidePace::rate as a double

  /// All zero if the side has no workers on the reader's list. Choosing between a load and zero
  /// would meet the compiler fault that tests/check_schedule.py describes.
  [[nodiscard]] COHIST_PORTABLE SidePace pace(std::uint64_t workers) {
    const std::uint64_t mask = 0 - lesser(workers, std::uint64_t{1});
    const auto rate = static_cast<float>(std::bit_cast<double>(system_acquire(rate_bits) & mask));
    return {workers, rate, system_load(last_chunks) & mask};
  }
};

/// Adds up the finished claims of one side. It lies in that side's own memory, since an atomic
/// addition across the link would cost as much as the claim. All zero bytes is a fresh meter.
class PaceMeter {
 public:
  COHIST_PORTABLE void add(std::uint64_t chunks, std::uint64_t nanoseconds, SideProgress& shown) {
    const auto all_time = static_cast<float>(nanoseconds_.fetch_add(nanoseconds) + nanoseconds);
    const auto all_chunks = static_cast<float>(chunks_.fetch_add(chunks) + chunks);
    const double rate = 1e9F * all_chunks / all_time;
    system_store(shown.last_chunks, chunks);
    system_release(shown.rate_bits, std::bit_cast<std::uint64_t>(rate));
  }

 private:
  SideAtomic chunks_;
  SideAtomic nanoseconds_;
};

/// What the GPU's workers change together, in their own side's memory. All zero bytes is fresh.
struct SideState {
  BackQueue<> queue;
  PaceMeter meter;
};

/// What the workers of one side know.
struct Side {
  ChunkList list{};
  Terms terms{};
  Policy policy{};
  bool for_gpu = false;
  std::uint64_t workers = 1;
  std::uint64_t other_workers = 0;  ///< those of the other side, if it claims from the same list

  PaceMeter* meter = nullptr;
  SideProgress* own = nullptr;
  SideProgress* other = nullptr;
};

}  // namespace cohist::support
