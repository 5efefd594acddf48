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
  static constexpr float least_part = 0.125F;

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

  /// If items turn costly, a thread's claim may last hundreds of times as long as it was meant to.
  /// So threads risk less the less they add to the run, though they then spend more on claiming.
  [[nodiscard]] COHIST_PORTABLE float chunks_in_time(const Turn& turn) const {
    const float of_run =
        static_cast<float>(done_ * turn.peers) / static_cast<float>(done_ + by_others_);
    const float part = turn.for_gpu ? 1 : lesser(greater(of_run, least_part), 1.0F);
    return static_cast<float>(turn.last_chunks) * part * turn.terms.seconds / turn.last_seconds;
  }

  std::uint64_t done_ = 0;
  std::uint64_t by_others_ = 0;
  float own_ = 0;  // the recent part of each of those two
  float others_ = 0;
};

}  // namespace cohist::support::policies
