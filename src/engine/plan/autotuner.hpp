#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <map>
#include <span>

#include "src/engine/plan/plan.hpp"

namespace cohist::engine {

/// What an engine has learnt about which strategy is fastest on this machine, for jobs of each
/// kind.
class Autotuner {
 public:
  /// Tells one reduction's kernels from another's. What the numbers mean is up to the reduction.
  using Work = std::array<std::size_t, 6>;

  /// Jobs that should run at about the same rate.
  struct Kind {
    Kind() = default;
    Kind(const PlanInputs& inputs, const Work& of_reduction);

    Work work{};
    std::uint64_t words_log2 = 0;
    std::uint64_t bytes_log2 = 0;
    Memory memory = Memory::pageable;
    unsigned threads = 0;
    unsigned gpus = 0;
    support::PolicyId policy = support::adaptive;
    Kernel kernel = Kernel::tuned;

    auto operator<=>(const Kind&) const = default;
  };

  /// Tries each strategy twice and close rivals more, then keeps to the fastest, and now and then
  /// runs one of the others again. One that then beats the fastest is tried further.
  [[nodiscard]] Strategy choose(const Kind& kind, std::span<const Strategy> strategies);

  void record(const Kind& kind, Strategy strategy, double seconds_per_byte);

 private:
  struct Trial {
    std::array<double, 5> recent{};
    double seconds_per_byte = 0;  // the median of the recent runs
    std::uint64_t runs = 0;
    std::uint64_t last_turn = 0;

    [[nodiscard]] double latest() const { return recent[(runs - 1) % recent.size()]; }
  };
  struct History {
    std::array<Trial, strategy_count> trials{};
    std::uint64_t turn = 0;
    Strategy last_strategy = Strategy::as_asked;
    bool repeats = false;  // the last run must be made again before it is believed
    bool was_surprised = false;

    Trial& operator[](Strategy strategy) { return trials[static_cast<std::size_t>(strategy)]; }
  };

  std::map<Kind, History> histories_;
};

}  // namespace cohist::engine
