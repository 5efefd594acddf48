#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "src/experiment/sweep/point.hpp"

namespace cohist::cli {

/// "--block-threads"
[[nodiscard]] std::string flag_of(experiment::sweep::Setting setting);

/// Values and ranges with commas between them, as a Point holds them and without repeats. A range
/// is FROM:TO:STEP, or FROM:TO:xFACTOR. Throws an InvalidArgument that names the flag.
[[nodiscard]] std::vector<std::string> parse_values(experiment::sweep::Setting setting,
                                                    std::string_view text);

}  // namespace cohist::cli
