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

    // A pace that was seen on little work may mislead, so claims grow by steps.
    float most = lesser(static_cast<float>(terms.most), 3 * own_);
    float undivided = extra + static_cast<float>(terms.undivided);
    if (terms.seconds > 0) {
      const float in_time = chunks_in_time(turn);
      most = lesser(most, in_time);
      undivided = in_time * undivided_part;
    }
    const float wanted = lesser(greater(due / 2, lesser(due, undivided)), most);
    return fraction_of(1, wanted / grain) * terms.grain;
  }

 private:
  // Parts of Terms::seconds: a claim that is not worth halving, and a thread's shortest.
  static constexpr float undivided_part = 0.25F;
  static constexpr float least_part = 0.05F;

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

  /// If items turn costly, a thread's claim may last hundreds of times as long as it was meant to,
  /// while short claims waste its time. So threads risk less the less they add to the run, and on
  /// work that has proved uneven, the nearer the run is to its end.
  COHIST_PORTABLE float chunks_in_time(const Turn& turn) {
    const float pace = static_cast<float>(turn.last_chunks) / turn.last_seconds;
    if (turn.for_gpu) return pace * turn.terms.seconds;
    best_pace_ = greater(best_pace_, pace);
    usual_pace_ += (pace - usual_pace_) / 8;
    const auto claimed = static_cast<float>(done_ + by_others_);
    float seconds =
        turn.terms.seconds * lesser(static_cast<float>(done_ * turn.peers) / claimed, 1.0F);
    if (best_pace_ > 2 * usual_pace_ && turn.claims > 16) {
      const float seconds_left = turn.seconds * (static_cast<float>(turn.total()) / claimed - 1);
      seconds = lesser(seconds, seconds_left / 512);
    }
    return pace * greater(seconds, least_part * turn.terms.seconds);
  }

  std::uint64_t done_ = 0;
  std::uint64_t by_others_ = 0;
  float own_ = 0;  // the recent part of each of those two
  float others_ = 0;
  float best_pace_ = 0;
  float usual_pace_ = 0;
};

}  // namespace cohist::support::policies
