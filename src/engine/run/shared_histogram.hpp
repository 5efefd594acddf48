// The histogram that both sides add to on the shared worklist. It lies in managed memory together
// with the claim counter, and this class owns the pages of both.
//
// A side takes a page from the other with a page fault, which costs a CPU thread about 25 us and
// the GPU about 80. The driver adds a penalty of 500 us to a page that keeps changing hands. So in
// a run each page changes hands once, and the next run uses other pages:
//
//   | bank 0, 1 MiB |            large histograms, 14 MiB            | bank 1, 1 MiB |
//
// Runs take the counter's pages and small histograms from one bank. Meanwhile the GPU arms the
// other bank: it zeroes the pages and takes them, all in one batch of faults. Blocks then never
// wait for a fault, and the CPU pays for one where it adds. With a large histogram the order is
// reversed, because the CPU takes pages one by one: the CPU takes and clears it during the run, and
// the GPU adds last.
#pragma once

#include <cstdint>
#include <span>

#include "src/engine/platform/platform.hpp"

namespace cohist::engine {

/// A run calls start_run(), launches, prepare_histogram(), poll() at will, and add_up().
class SharedHistogram {
 public:
  explicit SharedHistogram(Gpu& gpu) : gpu_(gpu), memory_(gpu.shared_memory()) {}

  [[nodiscard]] ControlBlock& control() const { return *memory_.control; }

  /// Chooses the run's pages. `claimed` chunks count as taken from a moving counter already.
  void start_run(const Job& job, std::uint64_t claimed);

  /// For one side of a list that both claim from.
  [[nodiscard]] support::ClaimCounter moving_counter(bool for_gpu) const;

  /// For a list that only blocks claim from.
  [[nodiscard]] support::ClaimCounter gpu_counter() const { return *counter_; }

  /// Zeroes and gives a counter that is on the same page in every run, as in Chai's HSTI.
  [[nodiscard]] support::ClaimCounter stationary_counter() const;

  /// Call once both sides are at work, since it may take milliseconds.
  void prepare_histogram();

  /// Call only once all the GPU's counting is queued. Returns whether it has finished.
  [[nodiscard]] bool poll();

  /// Call once the CPU has finished and all the GPU's counting is queued. Has both sides add their
  /// totals to the histogram, and returns it. It lasts until the next run.
  [[nodiscard]] const std::uint64_t* add_up(std::span<const std::uint64_t> cpu_totals,
                                            const Poll& while_waiting);

 private:
  [[nodiscard]] std::uint64_t* bank(unsigned index) const;
  void turn_to_other_bank();
  void add_gpu_totals();
  void add_cpu_totals(std::span<const std::uint64_t> totals) const;

  Gpu& gpu_;
  SharedMemory memory_;
  unsigned bank_ = 0;
  bool other_bank_is_armed_ = false;  // or is being armed
  std::size_t next_large_page_ = 0;

  // Of the current run.
  const Job* job_ = nullptr;
  std::uint64_t* counter_ = nullptr;  // its first page
  std::uint64_t* histogram_ = nullptr;
  bool gpu_adds_first_ = false;
  bool gpu_has_added_ = false;  // or will, by what is queued
};

}  // namespace cohist::engine
