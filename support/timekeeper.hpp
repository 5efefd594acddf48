// Where a worker's time goes. The same code runs on CPU threads and in GPU blocks.
#pragma once

#include <chrono>
#include <cstdint>

#include "cohist/trace.hpp"
#include "support/portable.hpp"

namespace cohist::support {

/// On the host's steady clock, or in a kernel on the GPU's own.
COHIST_PORTABLE std::uint64_t nanoseconds() {
#ifdef __CUDA_ARCH__
  std::uint64_t now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
#else
  const std::chrono::nanoseconds now = std::chrono::steady_clock::now().time_since_epoch();
  return static_cast<std::uint64_t>(now.count());
#endif
}

struct Interval {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  std::uint64_t items = 0;
  Activity activity = Activity::count;

  [[nodiscard]] COHIST_PORTABLE std::uint64_t length() const { return end - start; }
};

/// Adds up busy and waiting time, and if it is given a log with room, keeps the intervals too.
class Timekeeper {
 public:
  Timekeeper() = default;
  COHIST_PORTABLE explicit Timekeeper(std::uint64_t now, Interval* log = nullptr,
                                      std::uint32_t capacity = 0)
      : first_(now), last_(now), log_(log), capacity_(capacity) {}

  /// The time since the last note went on `activity`.
  COHIST_PORTABLE void note(Activity activity, std::uint64_t items = 0) {
    note_at(nanoseconds(), activity, items);
  }

  COHIST_PORTABLE void note_at(std::uint64_t now, Activity activity, std::uint64_t items = 0) {
    const Interval interval{last_, greater(now, last_), items, activity};
    const bool idle = activity == Activity::claim || activity == Activity::wait;
    (idle ? waiting_ : busy_) += interval.length();
    last_ = interval.end;
    if (capacity_ > 0) keep(interval);
  }

  /// Completes the log, and returns its length.
  COHIST_PORTABLE std::uint32_t close_log() {
    if (length_ > 0) log_[length_ - 1] = open_;
    return length_;
  }

  [[nodiscard]] COHIST_PORTABLE std::uint64_t busy() const { return busy_; }
  [[nodiscard]] COHIST_PORTABLE std::uint64_t waiting() const { return waiting_; }
  [[nodiscard]] COHIST_PORTABLE std::uint64_t last() const { return last_; }

 private:
  // Intervals shorter than these are blended, so a log grows with the logarithm of the time.
  // With 5 us, tracing cost 6% of a run on 100 MiB.
  static constexpr std::uint64_t finest_nanoseconds = 20'000;
  static constexpr std::uint64_t parts_of_time_so_far = 128;

  COHIST_PORTABLE void keep(const Interval& next) {
    const std::uint64_t grain =
        greater(finest_nanoseconds, (next.start - first_) / parts_of_time_so_far);
    const bool both_short =
        open_.length() < grain && next.length() < grain && next.activity != Activity::merge;
    if (length_ > 0 && (both_short || length_ == capacity_)) return blend(next);
    close_log();
    ++length_;
    open_ = next;
    lead_ = next.length();
  }

  /// A majority vote, weighted by time, names the blend.
  COHIST_PORTABLE void blend(const Interval& next) {
    open_.end = next.end;
    open_.items += next.items;
    if (next.activity == open_.activity) {
      lead_ += next.length();
    } else if (next.length() <= lead_) {
      lead_ -= next.length();
    } else {
      open_.activity = next.activity;
      lead_ = next.length() - lead_;
    }
  }

  std::uint64_t first_ = 0;
  std::uint64_t last_ = 0;
  std::uint64_t busy_ = 0;
  std::uint64_t waiting_ = 0;
  Interval* log_ = nullptr;
  std::uint32_t capacity_ = 0;
  std::uint32_t length_ =
      0;  // with the open interval, which is kept apart as the log may be remote
  Interval open_;
  std::uint64_t lead_ = 0;
};

/// When a kernel ran, on the GPU's clock.
struct alignas(64) KernelTimes {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
};

}  // namespace cohist::support
