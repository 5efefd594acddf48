#pragma once

#include <vector>

#include "src/experiment/sweep/results.hpp"

namespace cohist::experiment::sweep {

/// Throughput against each swept setting. The other settings make the series while there are
/// colours for them, and beyond that are held at the values of the fastest combination.
[[nodiscard]] std::vector<Picture> plot_sweep(const SweepResults& results);

}  // namespace cohist::experiment::sweep
