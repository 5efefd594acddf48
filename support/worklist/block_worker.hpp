// A GPU block that claims from the shared worklist for itself. One thread of the block runs this.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "support/timekeeper.hpp"
#include "support/worklist/claimer.hpp"
#include "support/worklist/staging_ring.hpp"

namespace cohist::support {

/// What the blocks of a run have done, in pinned memory. The last block of a launch fills it in.
struct GridAccount {
  std::uint64_t items = 0;
  std::uint64_t claims = 0;
  std::uint64_t waiting_nanoseconds = 0;  ///< of the mean block
  std::uint64_t launch_nanoseconds = 0;   ///< of the last launch
  bool ended = false;                     ///< all its blocks went on until they got no items
  bool paused = false;                    ///< some of them have more to do in another launch
  bool stalled = false;                   ///< a block gave up waiting: the counts are incomplete
};

/// What the blocks of a run share, in device memory. All zero bytes is a fresh grid, and the last
/// block to finish leaves it fresh, so that a launch needs no copy before or after it.
struct GridState {
  /// Of one launch. The last four are sums over the blocks that have finished.
  struct Launch {
    SideAtomic began;
    SideAtomic finished;
    SideAtomic paused;
    SideAtomic items;
    SideAtomic claims;
    SideAtomic waiting_nanoseconds;
  };

  struct Staging {
    SideAtomic requests;
    std::array<SideAtomic, StagingRing::buffer_count> uses;  ///< how often each buffer was counted
  };

  SideAtomic cancelled;  ///< set to stop the blocks
  SideAtomic stalled;    ///< set by a block that gave up waiting, which stops the others too
  Staging staging;
  Launch launch;
  alignas(128) SideState side;
};

/// One block's part of a trace, in pinned memory.
struct BlockLog {
  static constexpr std::uint32_t capacity = 2047;

  std::uint32_t length = 0;
  std::array<Interval, capacity> intervals;
};

class BlockWorker;

/// All that the claiming blocks of one launch are given.
struct BlockSetup {
  GridState* grid = nullptr;
  Side side{};
  StagingRing ring{};
  GridAccount* account = nullptr;
  BlockLog* logs = nullptr;  ///< for the first `log_count` blocks
  std::uint32_t log_count = 0;

  /// A long claim is done in pieces, between which the block may be cancelled or pause.
  std::uint64_t piece_items = 1 << 20;

  /// If set, blocks pause once the launch is `pause_after` nanoseconds old. Each of the side's
  /// workers is then kept here, in device memory, until the launch that `resumes`.
  BlockWorker* kept = nullptr;
  std::uint64_t pause_after = 0;
  bool resumes = false;
};

class BlockWorker {
 public:
  /// Choosing between a log and null here would meet the compiler fault that
  /// tests/check_schedule.py describes.
  COHIST_PORTABLE BlockWorker(const BlockSetup& setup, std::uint32_t block)
      : time_(nanoseconds()), block_(block) {
    piece_ = setup.kept != nullptr ? lesser(setup.side.list.chunk_items(), setup.piece_items)
                                   : setup.piece_items;
    setup.grid->launch.began.replace(0, time_.last());
    if (setup.kept != nullptr && block >= setup.side.workers) {
      is_over_ = true;
    } else if (setup.resumes) {
      *this = setup.kept[block];
      time_.note(Activity::wait);
    } else if (block < setup.log_count) {
      log_ = setup.logs + block;
      time_ = Timekeeper(nanoseconds(), log_->intervals.data(), BlockLog::capacity);
    }
  }

  /// The next items to count, or none when the block is to end. If the input is staged, the whole
  /// block must be done with the last ones.
  [[nodiscard]] COHIST_PORTABLE Range next(const BlockSetup& setup) {
    const bool staged = setup.ring.buffers != nullptr;
    const std::uint64_t began = time_.last();
    time_.note(Activity::count, in_hand_);
    // A block that must pause in time starts with a short piece, and doubles it while it is quick.
    if (in_hand_ == piece_ && (time_.last() - began) * pieces_before_pause < setup.pause_after)
      piece_ = lesser(2 * piece_, setup.piece_items);
    if (staged && in_hand_ > 0) uses(setup).store(request_ / StagingRing::buffer_count + 1);
    in_hand_ = 0;
    if (is_over_ || must_pause(setup)) return {};
    Range items;
    if (setup.grid->cancelled.peek() == 0) items = claimer_.next(setup.side, time_, piece_);
    if (staged && !items.empty()) {
      if (!stage(setup, items)) items = {};
      time_.note(Activity::wait);
    }
    is_over_ = items.empty();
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
    GridState::Launch& launch = grid.launch;
    time_.note(Activity::merge);
    launch.items.fetch_add(items_);
    launch.claims.fetch_add(claimer_.claims());
    launch.waiting_nanoseconds.fetch_add(time_.waiting());
    if (!is_over_) launch.paused.fetch_add(1);
    if (log_ != nullptr) log_->length = time_.close_log();
    if (setup.kept != nullptr && block_ < setup.side.workers) setup.kept[block_] = *this;
    if (launch.finished.arrive() < blocks) return;

    const bool paused = launch.paused.peek() != 0;
    *setup.account = {.items = launch.items.peek(),
                      .claims = launch.claims.peek(),
                      .waiting_nanoseconds = launch.waiting_nanoseconds.peek() / blocks,
                      .launch_nanoseconds = nanoseconds() - launch.began.peek(),
                      .ended = true,
                      .paused = paused,
                      .stalled = grid.stalled.peek() != 0};
    launch = {};
    if (paused) return;
    if (setup.ring.buffers != nullptr) grid.staging = {};
    grid.side = {};
  }

 private:
  static constexpr std::uint64_t pieces_before_pause = 16;

  [[nodiscard]] COHIST_PORTABLE bool must_pause(const BlockSetup& setup) const {
    return setup.kept != nullptr &&
           time_.last() > setup.grid->launch.began.peek() + setup.pause_after &&
           !claimer_.has_had_all(setup.side);
  }

  /// Has a CPU thread copy the items. Returns false if the run is cancelled or stalls first.
  [[nodiscard]] COHIST_PORTABLE bool stage(const BlockSetup& setup, Range items) {
    Patience patience(setup.side.list.patience());
    request_ = setup.grid->staging.requests.fetch_add(1);
    const auto is_free = [&] { return uses(setup).load() == request_ / StagingRing::buffer_count; };
    if (!wait_until(is_free, setup, patience)) return false;
    setup.ring.header(request_).items = items;
    setup.ring.advance(request_, StagingRing::posted);
    return wait_until([&] { return setup.ring.has_reached(request_, StagingRing::filled); }, setup,
                      patience);
  }

  [[nodiscard]] COHIST_PORTABLE SideAtomic& uses(const BlockSetup& setup) const {
    return setup.grid->staging.uses[request_ % StagingRing::buffer_count];
  }

  template <class Ready>
  [[nodiscard]] COHIST_PORTABLE static bool wait_until(const Ready& ready, const BlockSetup& setup,
                                                       Patience& patience) {
    COHIST_NO_UNROLL
    do {
      if (ready()) return true;
      if (setup.grid->cancelled.peek() != 0) return false;
    } while (patience.nap());
    setup.grid->stalled.store(1);
    setup.grid->cancelled.store(1);
    return false;
  }

  Claimer claimer_;
  Timekeeper time_;
  BlockLog* log_ = nullptr;
  std::uint64_t request_ = 0;
  std::uint64_t piece_ = 0;
  std::uint64_t in_hand_ = 0;
  std::uint64_t items_ = 0;
  std::uint32_t block_;
  bool is_over_ = false;
};

}  // namespace cohist::support
