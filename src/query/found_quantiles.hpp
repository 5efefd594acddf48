#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "src/query/column.hpp"
#include "src/query/quantile_rule.hpp"

namespace cohist::query {

struct GroupSize {
  std::uint64_t values;
  std::uint64_t nans;  ///< among them
};

/// The results of a QuantileQuery.
class FoundQuantiles {
 public:
  FoundQuantiles(const QuantileRule& rule, std::uint64_t groups)
      : values(rule.stored_type, rule.q.size() * groups),
        wide(rule.is_wide ? values.size() : 0),
        groups_(groups) {}

  /// keys_at(quantile, position) gives the keys of its two ranks.
  template <class KeysAt>
  void set(const QuantileRule& rule, std::uint64_t group, GroupSize size, const KeysAt& keys_at) {
    if (size.values == (rule.nans == Nans::skipped ? size.nans : 0)) empty_groups.push_back(group);
    const std::uint64_t ranked = rule.ranked(size.values, size.nans);
    if (ranked > 0 && ranked != std::exchange(last_ranked_, ranked)) {
      positions_.resize(rule.q.size());
      for (std::size_t quantile = 0; quantile < rule.q.size(); ++quantile)
        positions_[quantile] = rule.position(quantile, ranked);
    }
    for (std::size_t quantile = 0; quantile < rule.q.size(); ++quantile) {
      Number value = NAN;
      if (ranked > 0) {
        const auto [low, high] = keys_at(quantile, positions_[quantile]);
        value = rule.value(positions_[quantile], low, high);
      }
      values.set(quantile * groups_ + group, value);
      if (rule.is_wide) wide[quantile * groups_ + group] = value;
    }
  }

  /// Takes in the results of some of the groups, from `first` on.
  void place(const FoundQuantiles& part, std::uint64_t first) {
    const std::size_t size = size_of(values.type());
    for (std::size_t quantile = 0; quantile * groups_ < values.size(); ++quantile) {
      std::ranges::copy(
          part.values.bytes().subspan(quantile * part.groups_ * size, part.groups_ * size),
          &values.bytes()[(quantile * groups_ + first) * size]);
    }
    for (const std::uint64_t group : part.empty_groups) empty_groups.push_back(first + group);
  }

  Column values;             ///< all groups for the first quantile, then all for the next
  std::vector<Number> wide;  ///< the same, if the rule asks for it, which only one without rows may

  /// Those with no value to rank. They have NaN, or 0 in a column of integers.
  std::vector<std::uint64_t> empty_groups;

 private:
  std::uint64_t groups_;
  std::uint64_t last_ranked_ = 0;
  std::vector<Position> positions_;  // for that many values
};

}  // namespace cohist::query
