#pragma once

#include <atomic>
#include <functional>
#include <span>

#include "src/engine/run/accounts.hpp"
#include "src/engine/run/reduction.hpp"
#include "src/engine/run/worklists.hpp"
#include "support/worklist/claimer.hpp"

namespace cohist::engine {

/// What the threads of one run share.
struct SharedRunState {
  const Job& job;
  Reduction& reduction;
  Worklists lists{};
  std::span<Gpu* const> gpus{};
  std::atomic<bool> staging = false;  ///< set once `gpus` are prepared for staged input
  alignas(64) std::atomic<std::uint64_t> next_request = 0;
  std::atomic<std::uint64_t> handled = 0;  ///< samples counted or copied, for the ServingSwitch
  std::atomic<bool> serving = true;
  std::atomic<bool> gpu_has_finished = false;  ///< of blocks that threads serve
};

/// What one thread did.
struct ThreadAccount {
  Account counted;
  Account staged;
  support::Timekeeper time;
};

/// One thread's part in a run: counting, staging pageable input for a GPU, or both. "Counting" here
/// is the CPU's kernel of any reduction.
class CpuWorker {
 public:
  /// `go_on` is called between pieces of work and while waiting. `log` is null, or has room for
  /// lane_capacity.
  CpuWorker(SharedRunState& state, unsigned index, std::function<bool()> go_on,
            support::Interval* log);

  /// Does whatever the plan gives this thread to do.
  ThreadAccount work();

 private:
  /// The launch queue that a thread stages for. Threads are dealt to the GPUs in turn.
  struct Feed {
    Gpu& gpu;
    unsigned queue;

    [[nodiscard]] bool has_room() const { return gpu.in_flight(queue) < queue_depth; }
  };

  void count_all();
  void stage_all(unsigned stager);
  void count_or_stage_all();
  void serve_blocks_to_the_end();

  [[nodiscard]] Feed feed_of(unsigned stager) const;
  [[nodiscard]] support::Range claim(const support::Terms& terms, Account& account);

  // These return the samples that they claimed: 0 when there is no more to do.
  std::uint64_t count_next(const support::Terms& terms);
  std::uint64_t stage_next(const Feed& feed);

  void count_and_serve(support::Range piece, support::Range claimed);

  /// Stages what one block has asked for, if any has. The time until now went on `so_far`.
  bool serve_a_block(Activity so_far);

  void merge();
  [[nodiscard]] bool wait_for_buffer(const Feed& feed);

  SharedRunState& state_;
  const Job& job_;
  unsigned index_;
  std::function<bool()> go_on_;
  support::Side side_;
  support::Claimer claimer_;
  ThreadAccount account_;
  bool has_counted_ = false;
};

}  // namespace cohist::engine
