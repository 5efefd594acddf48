// The brackets of one pass: see kernels/sieve.hpp.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "kernels/sieve.hpp"
#include "src/query/groups.hpp"
#include "src/query/runner.hpp"

namespace cohist::query {

struct Sieve {
  /// Cuts the keys from `first` to `last` into at most so many buckets; with 0 it only marks
  /// `first`. Brackets are added in the order of their groups and keys.
  void add(std::uint64_t group, std::uint64_t first, std::uint64_t last,
           std::uint64_t most_buckets);

  /// The words of the buckets, and of those that FewBrackets would add.
  [[nodiscard]] std::size_t words() const;

  /// For a ValueStage.
  [[nodiscard]] std::vector<kernels::Cell> first_brackets() const;

  /// How many a pass has found in the brackets.
  [[nodiscard]] std::uint64_t values_in(std::span<const std::uint64_t> words) const;

  /// Whether each of the other's brackets lies within one of its own. Both have one group.
  [[nodiscard]] bool covers(const Sieve& other) const;

  GroupCells groups;
  std::vector<kernels::Bracket> brackets{};
  std::vector<kernels::Cell> group_of_bracket{};
  kernels::Cell buckets = 0;
  bool is_sampled = false;  ///< so the values are spread about evenly within a bracket
  /// Each bucket is of keys with the same leading 16 bits, and may say that it has all of those.
  bool is_by_pattern = false;

  double density = 1;  ///< about what part of the values is in a bracket
};

/// Whether the kernels for FewBrackets can take a sieve, given contiguous samples of this type.
[[nodiscard]] bool is_few(const Sieve& sieve, SampleType type);

/// One pass. It adds the values that are in a bracket to `buckets`, which has the sieve's words.
/// Only a sieve that is_few() can keep them too.
void sift(Runner& runner, const GroupedValues& input, const Sieve& sieve,
          std::span<std::uint64_t> buckets, kernels::Kept kept = {});

/// The same for values with weights, into weighted_sums_of() the buckets.
void sift(Runner& runner, const GroupedValues& input, const Sieve& sieve, bool skips_nan,
          core::ExactSums& sums);

/// The values, if all are in one group, side by side and unmasked.
[[nodiscard]] std::optional<Samples> contiguous_values(Runner& runner, const GroupedValues& input);

}  // namespace cohist::query
