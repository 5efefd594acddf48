// How one worker gets its next items, under any policy. A worker is a CPU thread, a GPU block, or
// the host thread that claims for a whole GPU.
#pragma once

#include <cstdint>

#include "cohist/trace.hpp"
#include "support/timekeeper.hpp"
#include "support/worklist/lease_book.hpp"

namespace cohist::support {

/// What the workers of one side change together. All zero bytes is fresh.
struct SideState {
  LeaseBook book;
  PaceMeter meter;
};

class Claimer {
 public:
  Claimer() = default;
  COHIST_PORTABLE explicit Claimer(bool for_gpu) : for_gpu_(for_gpu) {}

  /// Up to `most` items of the worker's last claim, or of a new one by the side's policy, which is
  /// not the adaptive one. None when its work is over. The items before must be done.
  [[nodiscard]] COHIST_PORTABLE Range by_policy(const Side& side, PaceMeter& meter,
                                                std::uint64_t most) {
    if (held_.empty()) {
      if (claims_ == 0) policy_ = side.policy;
      const std::uint64_t wanted = policy_.chunks_to_claim(take_turn(side, meter));
      if (wanted > 0) held_ = claim(side, lesser(wanted, side.list.chunks()));
      if (policy_.is_timed()) claimed_at_ = nanoseconds();
    }
    const Range piece{held_.begin, held_.begin + lesser(held_.size(), most)};
    held_.begin = piece.end;
    return piece;
  }

  /// The same under any policy on the shared worklist, where the adaptive one takes from its side's
  /// lease.
  [[nodiscard]] COHIST_PORTABLE Range next(const Side& side, SideState& state, std::uint64_t most) {
    if (!side.policy.is_adaptive()) return by_policy(side, state.meter, most);
    const Range items = state.book.take(side, cursor_, most);
    if (!items.empty()) ++claims_;
    return items;
  }

  /// The adaptive policy for a thread on an ordinary counter: a `parts`-th of what is left, from
  /// `least` to `most` chunks. Large claims seldom touch the counter, and small ones end together.
  [[nodiscard]] Range shrinking(const Side& side, std::uint64_t parts, std::uint64_t least,
                                std::uint64_t most) {
    // Reading the counter would cost a cache miss, so the end of the last claim stands in for it.
    return claim(side, greater(lesser((side.list.chunks() - seen_) / parts, most), least));
  }

  /// Whether the next call of by_policy() takes the time of the last claim.
  [[nodiscard]] bool stops_clock() const { return held_.empty() && policy_.is_timed(); }

  /// The claims that got something.
  [[nodiscard]] COHIST_PORTABLE std::uint64_t claims() const { return claims_; }

  /// What the time of the last call went on.
  [[nodiscard]] COHIST_PORTABLE Activity activity() const {
    return cursor_.napped ? Activity::wait : Activity::claim;
  }

 private:
  COHIST_PORTABLE TimedTurn take_turn(const Side& side, PaceMeter& meter) {
    TimedTurn turn{{side.list, side.workers + side.other_workers, for_gpu_, claims_, taken_}};
    if (!policy_.is_timed()) return turn;
    turn.last_chunks = last_chunks_;
    if (last_chunks_ > 0) {
      const std::uint64_t took = greater(nanoseconds() - claimed_at_, std::uint64_t{1});
      meter.add(last_chunks_, took, *side.own);
      turn.last_seconds = static_cast<float>(took) * 1e-9F;
      seconds_ += turn.last_seconds;
      turn.seconds = seconds_;
      last_chunks_ = 0;
    }
    const SidePace own = side.own->pace(side.workers);
    const SidePace other = side.other->pace(side.other_workers);
    turn.cpu = for_gpu_ ? other : own;
    turn.gpu = for_gpu_ ? own : other;
    return turn;
  }

  COHIST_PORTABLE Range claim(const Side& side, std::uint64_t wanted) {
    const Range chunks = side.list.claim(wanted);
    if (!chunks.empty()) ++claims_;
    last_chunks_ = chunks.size();
    taken_ += chunks.size();
    seen_ = chunks.end;
    return side.list.items(chunks);
  }

  Range held_;
  std::uint64_t claims_ = 0;
  std::uint64_t taken_ = 0;
  std::uint64_t seen_ = 0;
  std::uint64_t last_chunks_ = 0;
  std::uint64_t claimed_at_ = 0;
  Policy policy_;
  LeaseBook::Cursor cursor_;
  float seconds_ = 0;
  bool for_gpu_ = false;
};

}  // namespace cohist::support
