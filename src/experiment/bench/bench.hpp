// `cohist bench`: its rows of times, and the targets that they are held to.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cohist/report.hpp"
#include "src/experiment/bench/settings.hpp"

namespace cohist::experiment::bench {

/// One method's times on one input.
struct Row {
  std::string suite;
  std::string case_name;
  std::string data;
  Memory place = Memory::pageable;
  std::uint64_t bytes = 0;
  std::string method;
  double seconds = 0;  ///< the median
  double lower_quartile = 0;
  double upper_quartile = 0;
  std::size_t runs = 0;
  std::uint64_t wrong_bins = 0;  ///< a peer's; one of cohist's ends the benchmark
  std::optional<double> gpu_share{};
  std::optional<Worklist> worklist{};

  [[nodiscard]] double bytes_per_second() const { return static_cast<double>(bytes) / seconds; }
};

struct Target {
  std::string name;
  double goal = 0;
  bool at_most = false;
};

/// A target, and what one input reached.
struct Score {
  Target target;
  std::string input;
  double value = 0;

  [[nodiscard]] bool met() const {
    return target.at_most ? value <= target.goal : value >= target.goal;
  }
};

struct Results {
  std::vector<Row> rows;
  std::vector<Score> scores;
};

/// `on_progress` gets all results so far, after each input.
/// Throws InvalidArgument for an unknown name, and Error if cohist gets a count wrong.
[[nodiscard]] Results run(const Settings& settings, const std::function<void(const Row&)>& on_row,
                          const std::function<void(const Results&)>& on_progress);

}  // namespace cohist::experiment::bench
