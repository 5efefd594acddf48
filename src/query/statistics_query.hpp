#pragma once

#include <vector>

#include "src/query/groups.hpp"

namespace cohist::engine {

/// What must be right, since each may cost a further pass. The count and the extremes always are.
struct Wanted {
  bool sum = true;
  bool deviation = true;
};

/// For each group.
[[nodiscard]] std::vector<Statistics> find_statistics(Passes& passes, const GroupedValues& input,
                                                      Wanted wanted = {});

}  // namespace cohist::engine
