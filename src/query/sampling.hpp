// A sample of the values shows roughly where each quantile lies, after Floyd and Rivest. The first
// pass then need only count what is below those places, and look closely at the rest. A sample that
// misleads costs a further pass, and cannot change a result.
#pragma once

#include <optional>

#include "src/query/quantile_rule.hpp"
#include "src/query/sieve.hpp"

namespace cohist::query {

/// A first sieve that is_few(), if there is one. It has a mark after the last number.
[[nodiscard]] std::optional<Sieve> sieve_from_sample(Runner& runner, const Samples& values,
                                                     Memory memory, const QuantileRule& rule);

/// The values to make room for, if those in its brackets are few enough to keep, or else 0.
[[nodiscard]] std::uint64_t room_to_keep(const Sieve& sampled, const Samples& values);

}  // namespace cohist::query
