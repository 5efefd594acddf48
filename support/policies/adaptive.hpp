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
    const std::uint64_t grains = fraction_of(1, wanted / grain);
    // A block's threads share out a caller's items in rounds, which a power of two fills.
    const bool fills_rounds = turn.for_gpu && terms.seconds > 0;
    return (fills_rounds ? nearest_power_of_two(grains) : grains) * terms.grain;
  }

 private:
  // Parts of Terms::seconds: a claim that is not worth halving, and a thread's shortest.
  static constexpr float undivided_part = 0.25F;
  static constexpr float least_part = 0.0625F;

  // Threads that do less of the run than this shorten their claims. With a fifth, they slowed
  // themselves down on work that suits them.
  static constexpr float minor_part = 0.1F;

  // Work is uneven once it has become so many times slower, which contention alone does not do.
  static constexpr float uneven_slowdown = 4;
  static constexpr float claims_in_time_left = 256;

  COHIST_PORTABLE static std::uint64_t nearest_power_of_two(std::uint64_t number) {
    std::uint64_t power = 1;
    COHIST_NO_UNROLL
    while (power + power / 2 < number) power *= 2;
    return power;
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

  /// If items turn costly, a thread's claim may last hundreds of times as long as it was meant to,
  /// while short claims waste its time. So threads risk less the less they add to the run, and on
  /// work that has proved uneven, the nearer the run is to its end.
  COHIST_PORTABLE float chunks_in_time(const Turn& turn) {
    const float pace = static_cast<float>(turn.last_chunks) / turn.last_seconds;
    if (turn.for_gpu) return pace * turn.terms.seconds;
    recent_seconds_ += turn.last_seconds - recent_seconds_ / 8;
    recent_chunks_ += static_cast<float>(turn.last_chunks) - recent_chunks_ / 8;
    const float recent_pace = recent_chunks_ / recent_seconds_;
    best_pace_ = greater(best_pace_, recent_pace);

    const auto claimed = static_cast<float>(done_ + by_others_);
    const float part = lesser(static_cast<float>(done_ * turn.peers) / claimed / minor_part, 1.0F);
    float seconds = turn.terms.seconds * part * part;
    if (best_pace_ > uneven_slowdown * recent_pace) {
      const float seconds_left = turn.seconds * (static_cast<float>(turn.total()) / claimed - 1);
      seconds = lesser(seconds, seconds_left / claims_in_time_left);
    }
    return pace * greater(seconds, least_part * turn.terms.seconds);
  }

  std::uint64_t done_ = 0;
  std::uint64_t by_others_ = 0;
  float own_ = 0;  // the recent part of each of those two
  float others_ = 0;
  float best_pace_ = 0;
  float recent_seconds_ = 0;
  float recent_chunks_ = 0;
};

}  // namespace cohist::support::policies
