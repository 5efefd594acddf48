// Which parts of the benchmark to run, and at what size.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace cohist::experiment::bench {

/// An empty list stands for the usual ones.
struct Settings {
  bool quick = false;
  std::vector<std::string> suites;
  std::vector<std::string> cases;
  std::vector<std::string> distributions;
  std::optional<std::uint64_t> bytes;
  std::optional<unsigned> repetitions;
};

}  // namespace cohist::experiment::bench
