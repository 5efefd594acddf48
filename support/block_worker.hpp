// A GPU block that claims from the shared worklist for itself. One thread of the block runs this.
#pragma once

#include <array>
#include <cstdint>

#include "support/claimer.hpp"
#include "support/timekeeper.hpp"

namespace cohist::support {

/// What the blocks of one launch share, in device memory.
struct BlockTeam {
  LeaseBook book;
  DeviceWord items;  ///< this and the next two are sums over the blocks that have finished
  DeviceWord claims;
  DeviceWord waiting_nanoseconds;
};

/// One block's part of a trace, in pinned memory.
struct BlockLog {
  static constexpr std::uint32_t capacity = 2047;

  std::uint32_t length = 0;
  std::array<Stretch, capacity> stretches;
};

class BlockWorker {
 public:
  /// The block keeps a log if there is one for it. Choosing between a pointer and null here would
  /// meet the compiler fault that tests/check_schedule.py describes.
  COHIST_PORTABLE BlockWorker(BlockLog* logs, std::uint32_t log_count, std::uint32_t block)
      : claimer_(true), time_(nanoseconds()) {
    if (block >= log_count) return;
    log_ = logs + block;
    time_ = Timekeeper(nanoseconds(), log_->stretches.data(), BlockLog::capacity);
  }

  /// The next items to count, or none when the block's work is over.
  [[nodiscard]] COHIST_PORTABLE Range next(const Side& side, BlockTeam& team) {
    time_.note(Activity::count, in_hand_);
    Range items;
    if (side.policy == adaptive) {
      items = claimer_.from_lease(side, team.book);
    } else if (team.book.cancelled.load() == 0) {
      items = claimer_.by_policy(side, piece_items);
    }
    time_.note(claimer_.activity());
    in_hand_ = items.size();
    items_ += items.size();
    return items;
  }

  /// Call once the block's counts are merged.
  COHIST_PORTABLE void finish(BlockTeam& team) {
    time_.note(Activity::merge);
    team.items.fetch_add(items_);
    team.claims.fetch_add(claimer_.claims());
    team.waiting_nanoseconds.fetch_add(time_.waiting());
    if (log_ != nullptr) log_->length = time_.close_log();
  }

 private:
  // A long claim is counted in pieces, between which the block sees a cancellation.
  static constexpr std::uint64_t piece_items = 1 << 20;

  Claimer claimer_;
  Timekeeper time_;
  BlockLog* log_ = nullptr;
  std::uint64_t in_hand_ = 0;
  std::uint64_t items_ = 0;
};

}  // namespace cohist::support
