// The counting rule, written as plainly as it can be. It shares no code with the library.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <vector>

#include "cohist/cohist.hpp"

namespace cohist::test {

/// Underflow, the bins, overflow, NaN.
using Slots = std::vector<std::uint64_t>;

[[nodiscard]] Number decode(SampleType type, std::uint64_t bits);
[[nodiscard]] std::uint64_t bits_at(const Samples& samples, std::uint64_t index);
[[nodiscard]] Slots count_by_rule(const Axis& axis, const Samples& samples);
[[nodiscard]] Extent extent_by_rule(const Samples& samples);

[[nodiscard]] Slots slots_of(const Histogram& histogram);

/// Names the first slot that differs, since there may be millions.
[[nodiscard]] testing::AssertionResult same_slots(const Slots& got, const Slots& wanted);

}  // namespace cohist::test
