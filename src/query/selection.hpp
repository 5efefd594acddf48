#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "src/query/quantile_rule.hpp"
#include "src/query/sieve.hpp"

namespace cohist::engine {

/// Is given each quantile of each group. The index is group * quantiles + quantile.
using TakeQuantile = std::function<void(std::size_t index, Number value)>;

/// Finds exact quantiles in passes over values that it never holds. It gives each pass a sieve, and
/// takes the buckets of all the values, which may have been added up over blocks or machines.
///
/// The first pass covers all keys, and so shows how many values each group has, which gives the
/// ranks. A rank is found once it is the first or last of its bucket, or that holds only one key.
class Selection {
 public:
  static constexpr std::uint64_t unknown_size = ~std::uint64_t{0};

  /// `values` is about how many there are, or unknown_size. It only sets the size of the sieves.
  Selection(QuantileRule rule, GroupCells groups, std::uint64_t values);

  /// Replaces the first sieve with one of few brackets, for exactly `values` values in one group.
  void start_with(Sieve sampled);

  [[nodiscard]] const QuantileRule& rule() const { return rule_; }
  [[nodiscard]] bool is_done() const { return sieve_.brackets.empty(); }
  [[nodiscard]] const Sieve& sieve() const { return sieve_; }

  /// With an unknown size, no input needs more.
  [[nodiscard]] unsigned most_passes() const;

  /// Throws an Error if the buckets show that the values have changed since an earlier pass.
  void advance(std::span<const std::uint64_t> buckets);

  [[nodiscard]] const GroupCells& groups() const { return groups_; }

  /// Call once it is done. Returns the number of groups with no value to rank.
  std::uint64_t deliver(const TakeQuantile& take) const;

  /// What the passes so far have found, for a Selection that was made with the same arguments.
  [[nodiscard]] std::vector<std::uint64_t> save() const;
  void restore(std::span<const std::uint64_t> saved);

 private:
  /// A rank, and the keys that it is known to lie in. They are one key once it is found.
  struct Target {
    std::uint64_t group;
    std::uint64_t rank;
    std::uint64_t first;
    std::uint64_t last;
    std::uint64_t below;   // the group's values before `first`
    std::uint64_t inside;  // and from there to `last`
  };

  struct GroupSize {
    std::uint64_t values;
    std::uint64_t nans;
  };

  class Locator;

  void locate_first(std::span<const std::uint64_t> buckets);
  void locate_again(std::span<const std::uint64_t> buckets);
  void add_targets(std::uint64_t group);
  void make_next_sieve();
  [[nodiscard]] std::uint64_t most_buckets(std::uint64_t brackets) const;

  QuantileRule rule_;
  GroupCells groups_;
  std::uint64_t values_;
  bool is_sampled_ = false;
  Sieve sieve_;
  std::vector<GroupSize> sizes_;  // empty until the first pass has ended
  std::vector<Target> targets_;   // by group and rank
};

}  // namespace cohist::engine
