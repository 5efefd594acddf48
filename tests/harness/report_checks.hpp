#pragma once

#include <gtest/gtest.h>

#include "cohist/report.hpp"

namespace cohist::test {

/// Whether every account and span fits in the call, spans do not overlap, and the GPUs' lanes hold
/// the samples that their accounts claim. `slack` allows for a GPU's clock.
[[nodiscard]] testing::AssertionResult is_consistent(const Report& report, bool traced,
                                                     double slack = 0);

}  // namespace cohist::test
