// The managed pages of the shared worklist: the counter, and the histogram that both sides add to.
//
// A side takes a page from the other with a page fault, which costs a CPU thread about 25 us and
// the GPU about 80. The driver adds a penalty of 500 us to a page that keeps changing hands. So in
// a run each page changes hands once, and the next run uses other pages:
//
//   | bank 0, 1 MiB |            large histograms, 14 MiB            | bank 1, 1 MiB |
//
// Runs take the counter's pages and small histograms from one bank. Meanwhile the GPU arms the
// other bank: it zeroes the pages and takes them, all in one batch of faults. Blocks then never
// wait for a fault, and the CPU pays for one where it adds. A large histogram goes the other
// strategy, because the CPU takes pages one by one: the CPU takes and clears it during the run, and
// the GPU adds last.
#pragma once

#include <cstdint>
#include <span>

#include "kernels/sums.hpp"
#include "src/engine/platform/platform.hpp"

namespace cohist::engine {

inline constexpr kernels::Cell max_shared_cells = (14U << 20) / sizeof(std::uint64_t);

/// A run calls start_run(), launches, prepare_histogram(), poll() at will, and add_up().
class SharedHistogram {
 public:
  struct Request {
    std::size_t words = 0;           ///< of the histogram
    std::size_t first_gpu_word = 0;  ///< where the GPU's totals go
    kernels::Summing summing = kernels::Summing::counts;
    bool cpu_adds = false;
  };

  SharedHistogram(Gpu& gpu, SharedMemory memory) : gpu_(gpu), memory_(memory) {}

  [[nodiscard]] ControlBlock& control() const { return *memory_.control; }

  /// Chooses the run's pages. `claimed` chunks count as taken from a moving counter already.
  void start_run(const Request& request, std::uint64_t claimed);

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
  Request request_;
  std::uint64_t* counter_ = nullptr;  // its first page
  std::uint64_t* histogram_ = nullptr;
  bool gpu_adds_first_ = false;
  bool gpu_has_added_ = false;  // or will, by what is queued
};

}  // namespace cohist::engine
