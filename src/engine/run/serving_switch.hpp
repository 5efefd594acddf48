// Whether counting threads should stage input for GPU blocks just now.
//
// Staging pays if threads copy faster than they count. But a copy loads the memory bus several
// times as much as a count, and on a full bus that slows every thread, which no thread can see in
// its own timings. So all threads serve for a while and all stop for a while, and the faster mode
// stays on.
#pragma once

#include <algorithm>
#include <array>
#include <utility>

#include "src/engine/tuning.hpp"

namespace cohist::engine {

class ServingSwitch {
 public:
  /// Call often with the run's time, and the samples that threads have counted or copied by then.
  [[nodiscard]] bool update(double seconds, double samples) {
    const tuning::ServingMode& mode = tuning::serving_modes[serving_ ? 1 : 0];
    if (seconds < since_ + (settling_ ? mode.settling_seconds : mode.measuring_seconds))
      return serving_;
    const double rate = (samples - samples_) / (seconds - since_);
    since_ = seconds;
    samples_ = samples;
    if (std::exchange(settling_, false)) return serving_;

    double& own = rates_[serving_ ? 1 : 0];
    own = is_trial_ ? rate : (own + rate) / 2;
    const double other = rates_[serving_ ? 0 : 1];
    if (std::exchange(is_trial_, false) && other > 0) {
      const double loss = 1 - std::min(own, other) / std::max(own, other);
      next_trial_ = seconds + tuning::least_seconds_between_trials +
                    loss * tuning::seconds_between_trials_per_loss;
    }
    is_trial_ = seconds >= next_trial_;
    settling_ = is_trial_ || other > own;
    if (settling_) serving_ = !serving_;
    return serving_;
  }

 private:
  bool serving_ = true;
  bool settling_ = true;
  bool is_trial_ = true;  // the present mode's rate is unknown or old
  double since_ = 0;
  double samples_ = 0;
  double next_trial_ = 0;
  std::array<double, 2> rates_{};  // without serving, and with it
};

}  // namespace cohist::engine
