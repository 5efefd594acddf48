#pragma once

#include <optional>
#include <string>
#include <vector>

#include "src/cli/commands.hpp"
#include "src/experiment/sweep/inputs.hpp"
#include "src/experiment/sweep/record.hpp"

namespace cohist::cli {

/// A request, with everything that it leaves open decided.
struct SweepSetup {
  explicit SweepSetup(const SweepRequest& request);

  std::optional<std::vector<std::byte>> file;  ///< its samples
  experiment::sweep::Source source;
  std::string data;  ///< for a person
  experiment::sweep::Grid grid;
  std::vector<experiment::sweep::Point> points;  ///< the grid's, and then the baselines
  experiment::sweep::Procedure procedure;
  experiment::sweep::Record record;
};

}  // namespace cohist::cli
