// Between the bits of a sample, held in the low end of a 64-bit word, and its value.
#pragma once

#include <cstdint>

#include "cohist/axis.hpp"
#include "cohist/samples.hpp"

namespace cohist::core {

inline constexpr int sample_type_count = 12;

[[nodiscard]] bool is_floating(SampleType type);
[[nodiscard]] bool is_signed_integer(SampleType type);

[[nodiscard]] Number value_of(SampleType type, std::uint64_t bits);

/// The bits of the value of a floating type that is nearest to `value`, ties to even.
[[nodiscard]] std::uint64_t nearest_bits(SampleType floating_type, double value);

/// Whether `value` is an integer from -2^63 to 2^64.
[[nodiscard]] bool is_whole(Number value);

}  // namespace cohist::core
