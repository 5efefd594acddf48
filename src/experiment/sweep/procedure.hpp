#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace cohist::experiment::sweep {

/// What is the same for all points.
struct Procedure {
  unsigned repetitions = 9;
  unsigned warm_ups = 2;
  std::uint64_t seed = 1;
  std::optional<std::vector<int>> devices{};
  bool energy = false;
  bool engine_picks_threads = false;  ///< a point's threads are then only the cores it may use
};

}  // namespace cohist::experiment::sweep
