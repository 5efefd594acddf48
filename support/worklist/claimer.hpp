// How one worker gets its next items, under any policy. A worker is a CPU thread, a GPU block, or
// the host thread that claims for a whole GPU.
#pragma once

#include <cstdint>

#include "support/timekeeper.hpp"
#include "support/worklist/side.hpp"

namespace cohist::support {

class Claimer {
 public:
  /// Up to `most` items of the worker's last claim, or of a new one. None when its work is over.
  /// `time` has noted the work on the items before. If a GPU still has some `queued` chunks to do,
  /// none may also mean that it should ask again later.
  [[nodiscard]] COHIST_PORTABLE Range next(const Side& side, Timekeeper& time,
                                           std::uint64_t most = ~std::uint64_t{0},
                                           std::uint64_t queued = 0) {
    if (held_.empty()) {
      if (claims_ == 0) policy_ = side.policy;
      const std::uint64_t wanted = policy_.chunks_to_claim(take_turn(side, time.last(), queued));
      last_chunks_ = 0;
      if (wanted > 0) hold(side, side.list.claim(wanted));
      time.note(Activity::claim);
      claimed_at_ = time.last();
    }
    const Range piece{held_.begin, held_.begin + lesser(held_.size(), most)};
    held_.begin = piece.end;
    return piece;
  }

  /// Whether the next call of next() tells the sides how long the last claim took.
  [[nodiscard]] bool stops_clock() const { return held_.empty() && policy_.is_timed(); }

  /// Whether it holds nothing, and nothing is left to claim.
  [[nodiscard]] COHIST_PORTABLE bool has_had_all(const Side& side) const {
    return held_.empty() && side.list.left() == 0;
  }

  /// The claims that got something.
  [[nodiscard]] COHIST_PORTABLE std::uint64_t claims() const { return claims_; }

 private:
  COHIST_PORTABLE TimedTurn take_turn(const Side& side, std::uint64_t now, std::uint64_t queued) {
    TimedTurn turn{{side.list, side.terms, side.workers + side.other_workers, side.workers,
                    side.for_gpu, claims_, taken_, lesser(queued, taken_), last_chunks_}};
    const std::uint64_t took = greater(now - claimed_at_, std::uint64_t{1});
    if (last_chunks_ > 0) turn.last_seconds = static_cast<float>(took) * 1e-9F;
    seconds_ += turn.last_seconds;
    turn.seconds = seconds_;
    if (!policy_.is_timed()) return turn;
    if (last_chunks_ > 0) side.meter->add(last_chunks_, took, *side.own);
    const SidePace own = side.own->pace(side.workers);
    const SidePace other = side.other->pace(side.other_workers);
    turn.cpu = side.for_gpu ? other : own;
    turn.gpu = side.for_gpu ? own : other;
    return turn;
  }

  COHIST_PORTABLE void hold(const Side& side, Range chunks) {
    if (!chunks.empty()) ++claims_;
    last_chunks_ = chunks.size();
    taken_ += chunks.size();
    held_ = side.list.items(chunks);
  }

  Range held_;
  std::uint64_t claims_ = 0;
  std::uint64_t taken_ = 0;
  std::uint64_t last_chunks_ = 0;
  std::uint64_t claimed_at_ = 0;
  Policy policy_;
  float seconds_ = 0;
};

}  // namespace cohist::support
