#pragma once

#include <vector>

#include "src/query/column.hpp"
#include "src/query/groups.hpp"
#include "src/query/query.hpp"

namespace cohist::query {

/// What must be right, since each may cost a further run. The count and the extremes always are.
struct Wanted {
  bool sum = true;
  bool deviation = true;
  bool skips_nan = false;  ///< or else NaN sorts last
};

enum class Statistic : std::uint8_t { count, sum, mean, deviation, min, max };

/// The statistics of each group, in one pass.
class StatisticsQuery : public Query {
 public:
  explicit StatisticsQuery(Grouping grouping, Wanted wanted = {});

  void add(const Block& block, Runner& runner) override;

  /// Counts are i64, and so are the sums of integers if all fit, or u64 for values of that type.
  /// All else is f64.
  [[nodiscard]] Column finish(Statistic statistic) const;

  /// For callers that have few groups, and want their extremes exactly.
  [[nodiscard]] Statistics of_group(std::uint64_t group) const {
    return group < found_.size() ? found_[group] : Statistics();
  }

 private:
  Grouping grouping_;
  GroupCells groups_;
  Wanted wanted_;
  std::vector<Statistics> found_;  // empty until there is a block
};

}  // namespace cohist::query
