#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "src/query/found_quantiles.hpp"
#include "src/query/message.hpp"
#include "src/query/rows.hpp"
#include "src/query/sieve.hpp"

namespace cohist::query {

/// What a further pass costs, beside more buckets.
enum class Passes : std::uint8_t {
  cheap,    ///< the values are in memory
  dear,     ///< they are read or decoded
  bounded,  ///< there must be no more than most_passes()
};

/// It only sets the size of the sieves.
struct Expected {
  std::optional<std::uint64_t> values{};  ///< about how many there are
  Passes passes = Passes::dear;
};

/// Finds exact quantiles in passes over values that it never holds. It gives each pass a sieve, and
/// takes the buckets of all the values, which may have been added up over blocks or machines.
///
/// The first pass covers all keys, and so shows how many values each group has, which gives the
/// ranks. A rank is found once it is the first or last of its bucket, or that holds only one key.
/// With weights, each quantile has a goal in place of a rank: see kernels/weighted_row.hpp.
class Selection {
 public:
  /// For all groups, or only for those that are `chosen`, in order.
  Selection(QuantileRule rule, GroupCells groups, Expected expected,
            std::optional<std::vector<kernels::Cell>> chosen = std::nullopt);

  /// Replaces the first sieve with one of few brackets, for exactly `values` values in one group.
  void start_with(Sieve sampled);

  [[nodiscard]] bool is_done() const { return sieve_.brackets.empty(); }
  [[nodiscard]] const Sieve& sieve() const { return sieve_; }

  [[nodiscard]] bool is_last_pass() const;

  /// For Passes::bounded, with no number of values.
  [[nodiscard]] unsigned most_passes() const;

  /// Throws an Error if the buckets show that the values have changed since an earlier pass.
  void advance(std::span<const std::uint64_t> buckets);
  void advance(const core::ExactSums& weighted_buckets);

  /// In place of the next pass, if that would be quicker: a row for each rank that is yet to be
  /// found.
  [[nodiscard]] std::optional<Gathering> gathering() const;

  /// Takes the bits of those rows' values, and is then done.
  void resolve(const Column& found);

  /// Call once it is done.
  void deliver(FoundQuantiles& found) const;

  /// What the passes so far have found, for a Selection that was made with the same arguments.
  void save(Message& message) const;
  void restore(MessageReader& message);

 private:
  /// A rank, and the keys that it is known to lie in. They are one key once it is found.
  struct Target {
    std::uint64_t group;
    std::uint64_t rank;  // or with weights, the number of the quantile
    std::uint64_t first;
    std::uint64_t last;
    std::uint64_t below;   // the group's values before `first`
    std::uint64_t inside;  // and from there to `last`
  };

  struct Goal {
    core::ExactNumber needed;    // the weight that a target needs from its first key on
    core::ExactNumber inside{};  // and all that its keys have
  };

  struct GroupSize {
    std::uint64_t values;
    std::uint64_t nans;  // among them
    bool is_weightless = false;
  };

  struct Sifted;
  class Locator;

  // Targets and sizes number the chosen groups from 0.
  [[nodiscard]] std::uint64_t group_count() const {
    return chosen_ ? chosen_->size() : groups_.groups();
  }
  [[nodiscard]] std::uint64_t group_at(std::uint64_t number) const {
    return chosen_ ? (*chosen_)[number] : number;
  }

  /// One of the targets in each range that has more than one key.
  [[nodiscard]] std::vector<const Target*> open_targets() const;

  void advance(const Sifted& sifted);
  template <class Visit>
  void for_each_first_stretch(const Sifted& sifted, std::uint64_t group, const Visit& visit) const;
  void locate_first(const Sifted& sifted);
  void locate_again(const Sifted& sifted);
  void add_targets(std::uint64_t group);
  void add_goals(std::uint64_t group, const core::ExactNumber& weight);
  void make_next_sieve();
  [[nodiscard]] std::uint64_t most_buckets(std::uint64_t brackets) const;

  QuantileRule rule_;
  GroupCells groups_;
  Expected expected_;
  std::optional<std::vector<kernels::Cell>> chosen_;
  std::vector<std::size_t> by_size_;  // the numbers of weighted quantiles
  bool is_sampled_ = false;
  Sieve sieve_;
  std::vector<GroupSize> sizes_;  // empty until the first pass has ended
  std::vector<Target> targets_;   // by group and rank
  std::vector<Goal> goals_;       // for each, if there are weights
};

}  // namespace cohist::query
