#pragma once

#include <string>
#include <vector>

namespace cohist::experiment::bench {

/// The seconds from starting this very program to its end. Throws Error if it fails.
[[nodiscard]] double time_own_program(std::vector<std::string> arguments);

}  // namespace cohist::experiment::bench
