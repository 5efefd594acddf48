#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <span>

#include "src/core/exact.hpp"
#include "src/query/column.hpp"
#include "src/query/quantile_rule.hpp"
#include "src/query/runner.hpp"

namespace cohist::query {

/// The results of a QuantileQuery.
class FoundQuantiles {
 public:
  FoundQuantiles(const QuantileRule& rule, std::uint64_t groups)
      : values(rule.stored_type, rule.q.size() * groups), groups_(groups) {}

  void set(const QuantileRule& rule, std::size_t quantile, std::uint64_t group, std::uint64_t low,
           std::uint64_t high, double gamma) {
    const std::size_t index = quantile * groups_ + group;
    core::with_bits_of(rule.type, [&]<class Bits>(Bits) {
      rule.store(values.bytes().data(), index, static_cast<Bits>(low), static_cast<Bits>(high),
                 gamma);
    });
    if (rule.denominator == 0 || core::is_floating(rule.type) ||
        !(std::abs(values.at(index)) >= 0x1p53L))
      return;
    // The true gamma is such a multiple too, and the double's noise would fill the last digits.
    const auto first = static_cast<kernels::Int128>(core::value_of(rule.type, rule.keys.bits(low)));
    const kernels::Int128 steps = std::llrint(gamma * static_cast<Number>(rule.denominator));
    wide[index] =
        core::nearest_quotient(first * rule.denominator + steps * (high - low), rule.denominator);
  }

  /// Takes in the results of some of the groups, from `first` on.
  void place(const FoundQuantiles& part, std::uint64_t first) {
    const std::size_t size = size_of(values.type());
    for (std::size_t quantile = 0; quantile * groups_ < values.size(); ++quantile) {
      std::ranges::copy(
          part.values.bytes().subspan(quantile * part.groups_ * size, part.groups_ * size),
          &values.bytes()[(quantile * groups_ + first) * size]);
    }
    empty_groups += part.empty_groups;
    weightless_groups += part.weightless_groups;
  }

  /// Gives all groups the results of an empty one.
  void clear(const QuantileRule& rule) {
    set(rule, 0, 0, 0, 0, NAN);
    core::with_bits_of(values.type(), [&]<class Bits>(Bits) {
      std::ranges::fill(values.as<Bits>(), Bits{values.as<Bits>().front()});
    });
  }

  /// Takes in the results of these groups.
  void place(const FoundQuantiles& part, std::span<const kernels::Cell> groups,
             const Runner& runner) {
    runner(groups.size(), [&](support::Range some) {
      core::with_bits_of(values.type(), [&]<class Bits>(Bits) {
        for (std::size_t quantile = 0; quantile * groups_ < values.size(); ++quantile) {
          const Bits* const from = &part.values.as<Bits>()[quantile * groups.size()];
          Bits* const to = &values.as<Bits>()[quantile * groups_];
          for (std::size_t row = some.begin; row < some.end; ++row) to[groups[row]] = from[row];
        }
      });
    });
    empty_groups += part.empty_groups;
    weightless_groups += part.weightless_groups;
  }

  /// A result, also if it is wide.
  [[nodiscard]] Number at(std::size_t index) const {
    const auto exact = wide.find(index);
    return exact != wide.end() ? exact->second : values.at(index);
  }

  Column values;                       ///< all groups for the first quantile, then all for the next
  std::map<std::size_t, Number> wide;  ///< only a rule without rows may ask for them

  /// How many have no value to rank. They have NaN, or 0 in a column of integers.
  std::uint64_t empty_groups = 0;
  std::uint64_t weightless_groups = 0;  ///< likewise, since all their weights are 0

  bool is_certain = true;  ///< or else weighted rows must be left to a Selection

 private:
  std::uint64_t groups_;
};

}  // namespace cohist::query
