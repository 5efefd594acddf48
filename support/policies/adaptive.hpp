#pragma once

#include "support/policy.hpp"

namespace cohist::support::policies {

/// The default. Two ends find the split by themselves, so a claim need only be long enough to repay
/// its cost, and short enough that nobody holds work when the ends meet. A worker claims half of
/// what is due to it, which it judges by its recent part in closing the gap.
struct Adaptive {
  [[nodiscard]] COHIST_PORTABLE std::uint64_t chunks_to_claim(const Turn& turn) {
    const Terms& terms = turn.terms;
    const std::uint64_t left = turn.left_lately();
    if (left <= terms.leave) return 0;
    observe(turn, left);
    if (own_ == 0) return terms.first;

    const float share = own_ / (own_ + others_);
    const auto queued = static_cast<float>(turn.queued);
    const auto extra = static_cast<float>(terms.extra);
    const auto grain = static_cast<float>(terms.grain);
    const float due = share * (static_cast<float>(left) + queued) - queued + (1 - share) * extra;
    if (turn.queued > 0 && due < grain / 2) return 0;

    auto most = static_cast<float>(terms.most);
    float undivided = extra;
    if (terms.seconds > 0) {
      const float in_time =
          static_cast<float>(turn.last_chunks) * seconds_for(turn) / turn.last_seconds;
      most = lesser(most, in_time);
      undivided = in_time / shortest_part;
    }
    // A pace that was seen on little work may mislead, so claims grow by steps.
    const float wanted = lesser(greater(due / 2, lesser(due, undivided)), lesser(most, 3 * own_));
    return fraction_of(1, greater(wanted, grain) / grain) * terms.grain;
  }

 private:
  // A claim that lasts this part of Terms::seconds is too short to halve.
  static constexpr float shortest_part = 8;

  /// If items turn costly, a thread's claim may last hundreds of times as long as it was meant to.
  /// So the less the threads add to a run, the less they risk, though they spend more on claiming.
  [[nodiscard]] COHIST_PORTABLE float seconds_for(const Turn& turn) const {
    if (turn.for_gpu) return turn.terms.seconds;
    const float part =
        static_cast<float>(done_ * turn.peers) / static_cast<float>(done_ + by_others_);
    return turn.terms.seconds * lesser(greater(part, 1 / shortest_part), 1.0F);
  }

  /// Each finished claim halves the weight of what came before.
  COHIST_PORTABLE void observe(const Turn& turn, std::uint64_t left) {
    const std::uint64_t done = greater(turn.taken - turn.queued, done_);
    const std::uint64_t by_others =
        greater(turn.total() - left, turn.taken + by_others_) - turn.taken;
    const float memory = done > done_ ? 0.5F : 1;
    own_ = memory * own_ + static_cast<float>(done - done_);
    if (turn.claims > 0) others_ = memory * others_ + static_cast<float>(by_others - by_others_);
    done_ = done;
    by_others_ = by_others;
  }

  std::uint64_t done_ = 0;
  std::uint64_t by_others_ = 0;
  float own_ = 0;  // the recent part of each of those two
  float others_ = 0;
};

}  // namespace cohist::support::policies
