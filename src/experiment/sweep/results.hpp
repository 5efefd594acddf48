#pragma once

#include <string>
#include <vector>

#include "src/experiment/sweep/runner.hpp"
#include "src/experiment/sweep/summary.hpp"

namespace cohist::experiment::sweep {

/// All that is shown of a sweep.
struct SweepResults {
  std::string command;
  std::string machine;  ///< for a person, as is the next
  std::string data;
  Grid grid;
  std::vector<Outcome> outcomes;
  std::vector<Skipped> skipped;
  std::vector<std::string> notes;
};

struct Picture {
  std::string name;  ///< of its file, without the ending
  std::string svg;
};

}  // namespace cohist::experiment::sweep
