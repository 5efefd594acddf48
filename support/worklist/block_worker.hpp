// A GPU block that claims from the shared worklist for itself. One thread of the block runs this.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "support/timekeeper.hpp"
#include "support/worklist/claimer.hpp"
#include "support/worklist/staging_ring.hpp"

namespace cohist::support {

/// What the blocks of one launch did, in pinned memory. The last block to finish fills it in.
struct GridAccount {
  std::uint64_t items = 0;
  std::uint64_t claims = 0;
  std::uint64_t waiting_nanoseconds = 0;  ///< of the mean block
  bool stalled = false;                   ///< a block gave up waiting: the counts are incomplete
};

/// What the blocks of one launch share, in device memory. All zero bytes is a fresh grid, and the
/// last block to finish leaves it fresh, so that a launch needs no copy before or after it.
struct GridState : SideState {
  SideAtomic staging_requests;
  SideAtomic finished;  ///< blocks; the next three are sums over those
  SideAtomic items;
  SideAtomic claims;
  SideAtomic waiting_nanoseconds;
};

/// One block's part of a trace, in pinned memory.
struct BlockLog {
  static constexpr std::uint32_t capacity = 2047;

  std::uint32_t length = 0;
  std::array<Interval, capacity> intervals;
};

/// All that the claiming blocks of one launch are given.
struct BlockSetup {
  GridState* grid = nullptr;
  Side side{};
  StagingRing ring{};
  GridAccount* account = nullptr;
  BlockLog* logs = nullptr;  ///< for the first `log_count` blocks
  std::uint32_t log_count = 0;
};

class BlockWorker {
 public:
  /// Choosing between a log and null here would meet the compiler fault that
  /// tests/check_schedule.py describes.
  COHIST_PORTABLE BlockWorker(const BlockSetup& setup, std::uint32_t block)
      : claimer_(true), time_(nanoseconds()) {
    if (block >= setup.log_count) return;
    log_ = setup.logs + block;
    time_ = Timekeeper(nanoseconds(), log_->intervals.data(), BlockLog::capacity);
  }

  /// The next items to count, or none when the block's work is over. If the input is staged, the
  /// whole block must be done with the last ones.
  [[nodiscard]] COHIST_PORTABLE Range next(const BlockSetup& setup) {
    const StagingRing& ring = setup.ring;
    const bool staged = ring.buffers != nullptr;
    time_.note(Activity::count, in_hand_);
    if (staged && in_hand_ > 0) ring.advance(request_, StagingRing::counted);
    Range items;
    if (setup.grid->book.cancelled.load() == 0) {
      items = claimer_.next(setup.side, *setup.grid, staged ? ring.buffer_items : piece_items);
    }
    time_.note(claimer_.activity());
    if (staged && !items.empty()) {
      if (!stage(setup, items)) items = {};
      time_.note(Activity::wait);
    }
    in_hand_ = items.size();
    items_ += items.size();
    return items;
  }

  /// The copy of the last items, if the input is staged.
  [[nodiscard]] COHIST_PORTABLE const std::byte* buffer(const BlockSetup& setup) const {
    return setup.ring.buffer(request_);
  }

  /// Call once the block's counts are merged.
  COHIST_PORTABLE void finish(const BlockSetup& setup, std::uint32_t blocks) {
    GridState& grid = *setup.grid;
    time_.note(Activity::merge);
    grid.items.fetch_add(items_);
    grid.claims.fetch_add(claimer_.claims());
    grid.waiting_nanoseconds.fetch_add(time_.waiting());
    if (log_ != nullptr) log_->length = time_.close_log();
    if (grid.finished.arrive() < blocks) return;

    const std::uint64_t leases = grid.book.leases();
    *setup.account = {grid.items.load(), leases > 0 ? leases : grid.claims.load(),
                      grid.waiting_nanoseconds.load() / blocks, grid.book.stalled.load() != 0};
    grid.book.reset();
    grid.meter = {};
    grid.staging_requests = grid.finished = grid.items = grid.claims = {};
    grid.waiting_nanoseconds = {};
  }

 private:
  // A long claim is counted in pieces, between which the block sees a cancellation.
  static constexpr std::uint64_t piece_items = 1 << 20;

  /// Has a CPU thread copy the items. Returns false if the run is cancelled or stalls first.
  [[nodiscard]] COHIST_PORTABLE bool stage(const BlockSetup& setup, Range items) {
    request_ = setup.grid->staging_requests.fetch_add(1);
    if (!wait_for(setup, StagingRing::free)) return false;
    setup.ring.header(request_).items = items;
    setup.ring.advance(request_, StagingRing::posted);
    return wait_for(setup, StagingRing::filled);
  }

  [[nodiscard]] COHIST_PORTABLE bool wait_for(const BlockSetup& setup,
                                              StagingRing::Step step) const {
    LeaseBook& book = setup.grid->book;
    COHIST_NO_UNROLL
    for (std::uint64_t naps = 0; naps < setup.side.patience; ++naps, nap()) {
      if (setup.ring.has_reached(request_, step)) return true;
      if (book.cancelled.load() != 0) return false;
    }
    book.give_up();
    return false;
  }

  Claimer claimer_;
  Timekeeper time_;
  BlockLog* log_ = nullptr;
  std::uint64_t request_ = 0;
  std::uint64_t in_hand_ = 0;
  std::uint64_t items_ = 0;
};

}  // namespace cohist::support
