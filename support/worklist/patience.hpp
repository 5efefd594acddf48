// The bound on a worker's wait for another.
#pragma once

#include <cstdint>
#include <thread>

#include "support/timekeeper.hpp"

namespace cohist::support {

inline constexpr std::uint64_t usual_patience = 10'000'000'000;

class Patience {
 public:
  COHIST_PORTABLE explicit Patience(std::uint64_t most_nanoseconds) : most_(most_nanoseconds) {}

  /// Gives way for a moment. Returns false once the naps have used up the time.
  [[nodiscard]] COHIST_PORTABLE bool nap() {
    if (last_ == 0) last_ = nanoseconds();
#ifdef __CUDA_ARCH__
    __nanosleep(100);
#else
    if (spent_ > spinning_nanoseconds) std::this_thread::yield();
#endif
    const std::uint64_t now = nanoseconds();
    spent_ += lesser(now - last_, longest_nap_nanoseconds);
    last_ = now;
    return spent_ < most_;
  }

 private:
  // Most waits are shorter than this, and a thread that yields may lose its core for far longer.
  static constexpr std::uint64_t spinning_nanoseconds = 20'000;

  // A longer nap means that the waiter itself was suspended, as by Ctrl-Z.
  static constexpr std::uint64_t longest_nap_nanoseconds = 100'000'000;

  std::uint64_t most_;
  std::uint64_t spent_ = 0;
  std::uint64_t last_ = 0;
};

}  // namespace cohist::support
