// The histogram that both sides add to on the shared worklist. It lies in managed memory beside the
// claim counter, and each of its pages changes hands once in a run: see SharedPages.
//
// A small histogram comes from the pages that the GPU has armed, so the GPU adds first. A large one
// lies between the banks, and the order is reversed, because the CPU takes pages one by one: the
// CPU takes and clears it during the run, and the GPU adds last.
#pragma once

#include <cstdint>
#include <span>

#include "src/engine/platform/platform.hpp"

namespace cohist::engine {

/// A run calls start_run(), launches, prepare_histogram(), poll() at will, and add_up().
class SharedHistogram {
 public:
  explicit SharedHistogram(Gpu& gpu) : gpu_(gpu), pages_(gpu) {}

  /// Chooses the run's pages.
  [[nodiscard]] support::SharedPages& start_run(const Job& job);

  /// Call once both sides are at work, since it may take milliseconds.
  void prepare_histogram();

  /// Call only once all the GPU's counting is queued. Returns whether it has finished.
  [[nodiscard]] bool poll();

  /// Call once the CPU has finished and all the GPU's counting is queued. Has both sides add their
  /// totals to the histogram, and returns it. It lasts until the next run.
  [[nodiscard]] const std::uint64_t* add_up(std::span<const std::uint64_t> cpu_totals,
                                            const Poll& while_waiting);

 private:
  void add_gpu_totals();
  void add_cpu_totals(std::span<const std::uint64_t> totals) const;

  Gpu& gpu_;
  support::SharedPages pages_;
  std::size_t next_large_page_ = 0;

  // Of the current run.
  const Job* job_ = nullptr;
  std::uint64_t* histogram_ = nullptr;
  bool gpu_adds_first_ = false;
  bool gpu_has_added_ = false;  // or will, by what is queued
};

}  // namespace cohist::engine
