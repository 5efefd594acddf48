// A stopwatch, and waits that are too short to sleep through.
#pragma once

#include <atomic>
#include <chrono>
#include <thread>

namespace cohist::support {

class Stopwatch {
 public:
  [[nodiscard]] double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// Whether `ready()` came true within a few microseconds. Yielding is a system call, which takes
/// about one, so a short wait ends sooner this way.
template <class Predicate>
[[nodiscard]] bool spin_briefly(const Predicate& ready) {
  for (int turn = 0; turn < 64; ++turn) {
    if (ready()) return true;
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
  }
  return false;
}

/// For waits far shorter than it takes to wake a sleeping thread.
class SpinLock {
 public:
  void lock() {
    while (held_.test_and_set(std::memory_order_acquire)) {
      if (!spin_briefly([this] { return !held_.test(std::memory_order_relaxed); }))
        std::this_thread::yield();
    }
  }
  void unlock() { held_.clear(std::memory_order_release); }

 private:
  std::atomic_flag held_;
};

/// Returns once `ready()` is true. A sleep overshoots by about 0.1 ms, so only a wait that has
/// already lasted a hundred times that begins to sleep.
template <class Predicate>
void wait_until(const Predicate& ready) {
  const Stopwatch waited;
  while (!ready()) {
    if (waited.seconds() < 10e-3) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::chrono::microseconds(50));
    }
  }
}

}  // namespace cohist::support
