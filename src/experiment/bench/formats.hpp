// The benchmark's results as text and as JSON.
#pragma once

#include <string>

#include "cohist/machine.hpp"
#include "src/experiment/bench/bench.hpp"

namespace cohist::experiment::bench {

/// The machine, and the titles of the columns.
[[nodiscard]] std::string bench_heading(const Machine& machine);
[[nodiscard]] std::string bench_line(const Row& row);

/// Each target, with the input that came off worst.
[[nodiscard]] std::string bench_summary(const Results& results);

[[nodiscard]] std::string bench_json(const Machine& machine, const Results& results);

}  // namespace cohist::experiment::bench
