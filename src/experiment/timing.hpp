// The loop that every benchmark is timed by. A run times itself, and checks its own result.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "support/waiting.hpp"

namespace cohist::experiment {

/// An automatic split tries up to four ways, two to four times each, before it settles.
inline constexpr unsigned automatic_warm_ups = 12;

using Times = std::vector<double>;

/// At least so many runs, for at least so long.
struct Stint {
  unsigned runs = 0;
  double seconds = 0;
};

struct Turn {
  Stint warm_up{};
  Stint timed{1};
};

/// Adds the seconds of the timed runs to `times`. `run(is_timed)` runs once and returns them.
/// Contenders that take turns, round after round, all meet any drift in the machine's speed.
template <class Run>
void take_turn(const Turn& turn, Times& times, const Run& run) {
  for (const bool is_timed : {false, true}) {
    const Stint& least = is_timed ? turn.timed : turn.warm_up;
    const support::Stopwatch clock;
    for (unsigned runs = 0; runs < least.runs || clock.seconds() < least.seconds; ++runs) {
      const double seconds = run(is_timed);
      if (is_timed) times.push_back(seconds);
    }
  }
}

[[nodiscard]] inline double quantile(Times times, double part) {
  std::ranges::sort(times);
  const double place = part * static_cast<double>(times.size() - 1);
  const auto below = static_cast<std::size_t>(place);
  return std::lerp(times[below], times[std::min(below + 1, times.size() - 1)],
                   place - static_cast<double>(below));
}

}  // namespace cohist::experiment
