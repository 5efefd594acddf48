#pragma once

#include <cmath>

#include "support/policy.hpp"

namespace cohist::support::policies {

/// LogFit (Vilches and others, 2015). The GPU's claim G doubles until its rate flattens. Then the
/// rate is fitted as a ln G + b, and G stays where that curve is as steep as it was at the bend. A
/// thread claims what it counts in the time of one G.
///
/// The authors' engine also looks for the bend again during a run, and models the last claims.
/// Ours only keeps every claim within the worker's share of what is left.
struct Logfit {
  std::uint64_t first = 1;  ///< the first G
  float flat = 0.01F;       ///< a doubling that gains less than this is the bend

  void parameters(auto&& parameter) {
    parameter("first", first, 1, 1e12);
    parameter("flat", flat, 0, 1);
  }

  [[nodiscard]] COHIST_PORTABLE std::uint64_t chunks_to_claim(const TimedTurn& turn) {
    const std::uint64_t wanted = turn.for_gpu ? for_gpu(turn) : for_thread(turn);
    return turn.measured() ? lesser(wanted, fraction_of(turn.left(), turn.share())) : wanted;
  }

 private:
  /// Least squares, of the rate over ln G.
  struct Fit {
    float points = 0;
    float x = 0;
    float y = 0;
    float xx = 0;
    float xy = 0;

    [[nodiscard]] COHIST_PORTABLE Fit with(std::uint64_t chunks, float rate) const {
      const float ln = logf(static_cast<float>(chunks));
      return {points + 1, x + ln, y + rate, xx + ln * ln, xy + ln * rate};
    }
    [[nodiscard]] COHIST_PORTABLE float slope() const {
      return (points * xy - x * y) / (points * xx - x * x);
    }
  };

  static constexpr float least_points = 4;

  [[nodiscard]] COHIST_PORTABLE std::uint64_t for_gpu(const TimedTurn& turn) {
    if (turn.claims == 0) return first;
    const float rate = static_cast<float>(turn.last_chunks) / turn.last_seconds;
    const Fit fit = fit_.with(turn.last_chunks, rate);
    if (bend_ > 0) {
      // The threshold is the slope at the bend, a / G. A fit that does not rise has none.
      const float growth = bend_slope_ > 0 ? fit.slope() / bend_slope_ : 1;
      return growth > 0 ? greater(fraction_of(bend_, growth), first) : first;
    }
    const bool gains = rate > (1 + flat) * last_rate_;
    fit_ = fit;
    last_rate_ = rate;
    if (gains || fit.points < least_points) return 2 * turn.last_chunks;
    bend_slope_ = fit.slope();
    return bend_ = turn.last_chunks;
  }

  [[nodiscard]] COHIST_PORTABLE std::uint64_t for_thread(const TimedTurn& turn) const {
    if (!turn.measured()) return 1;
    if (turn.gpu.workers == 0) return turn.total();
    return fraction_of(turn.gpu.last_chunks, turn.cpu.rate / turn.gpu.rate);
  }

  Fit fit_;  // of the claims up to the bend
  float last_rate_ = 0;
  float bend_slope_ = 0;
  std::uint64_t bend_ = 0;
};

}  // namespace cohist::support::policies
