// What is raced against what, and the targets that follow from it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "src/experiment/bench/harness.hpp"

namespace cohist::experiment::bench {

struct Suite {
  std::string name;
  bool needs_gpu;
  std::uint64_t bytes;

  /// Whether the workload is one of the suite's usual ones, or of the fewer for a quick run.
  bool (*usually_runs)(const Case& which, Distribution data, bool quick);

  void (*run)(Harness& harness, const Workload& workload, std::uint64_t bytes);
};

[[nodiscard]] std::vector<Suite> all_suites();

}  // namespace cohist::experiment::bench
