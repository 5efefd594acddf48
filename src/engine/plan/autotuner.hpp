#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <map>
#include <span>

#include "src/engine/plan/plan.hpp"

namespace cohist::engine {

/// What an engine has learnt about which way is fastest on this machine, for jobs of each kind.
class Experience {
 public:
  /// Jobs that should run at about the same rate.
  struct Kind {
    std::size_t binner = 0;
    int cells_log2 = 0;
    int bytes_log2 = 0;
    Memory memory = Memory::pageable;
    unsigned threads = 0;
    unsigned gpus = 0;
    support::PolicyId policy = support::adaptive;
    Kernel kernel = Kernel::tuned;
    std::array<std::size_t, 5> stages{};  ///< what tells one recipe from another

    auto operator<=>(const Kind&) const = default;
  };

  /// Tries each way twice and close rivals more, then keeps to the fastest, with a rare look at the
  /// others. A look that beats the fastest is repeated.
  [[nodiscard]] Way choose(const Kind& kind, std::span<const Way> ways);

  void record(const Kind& kind, Way way, double seconds_per_byte);

 private:
  struct Trial {
    std::array<double, 5> recent{};
    double seconds_per_byte = 0;  // the median of those
    std::uint64_t runs = 0;
    std::uint64_t last_turn = 0;

    [[nodiscard]] double latest() const { return recent[(runs - 1) % recent.size()]; }
  };
  struct History {
    std::array<Trial, way_count> trials{};
    std::uint64_t turn = 0;
    Way last_way = Way::as_asked;
    bool repeats = false;  // its last run told nothing for sure
    bool was_surprised = false;

    Trial& operator[](Way way) { return trials[static_cast<std::size_t>(way)]; }
  };

  std::map<Kind, History> histories_;
};

}  // namespace cohist::engine
