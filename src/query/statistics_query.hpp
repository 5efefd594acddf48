#pragma once

#include <span>
#include <vector>

#include "src/core/exact_sums.hpp"
#include "src/query/column.hpp"
#include "src/query/count_query.hpp"
#include "src/query/groups.hpp"
#include "src/query/query.hpp"

namespace cohist::query {

enum class Statistic : std::uint8_t { count, sum, mean, deviation, min, max };
inline constexpr std::size_t statistic_count = static_cast<std::size_t>(Statistic::max) + 1;

/// The statistics of each group, in one pass. Its partial has the exact sums of the values and of
/// their squares, so nothing cancels. NaN sorts last, unless it is skipped.
class StatisticsQuery : public MergeableQuery {
 public:
  /// `wanted` are the columns that finish() gives. A query without any gives finish_each().
  explicit StatisticsQuery(Grouping grouping, std::vector<Statistic> wanted = {},
                           bool skips_nan = false);

  [[nodiscard]] SampleType type() const { return grouping_.type; }

  void add(const Block& block, Runner& runner) override;
  void conclude(Runner& runner) override { round(std::ref(runner)); }
  void save(Message& message) const override;
  void merge(MessageReader& message) override;
  void merge(const StatisticsQuery& other);

  /// Counts are i64, and so are the sums of integers if all fit, or u64 for values of that type.
  /// All else is f64.
  [[nodiscard]] std::vector<Column> finish() &&;

  /// For callers that have few groups, and want their extremes exactly.
  [[nodiscard]] std::vector<Statistics> finish_each(
      const core::ExactSums::Sharing& share = core::ExactSums::alone) const;

  /// Of integers: the nearest one to the mean of each group, which a double may be far from.
  [[nodiscard]] std::vector<Number> whole_means() const;

 private:
  /// Calls visit(group, Total) for those of these cells that have values.
  template <class Visit>
  void for_each_group(support::Range cells, const Visit& visit) const;
  void round(const core::ExactSums::Sharing& share);
  [[nodiscard]] bool round(support::Range cells, std::span<const std::uint64_t> counts) const;

  /// Returns false if an integer does not fit.
  [[nodiscard]] bool store(std::size_t column, std::uint64_t group,
                           const core::ExactSums::Total& total) const;

  /// 0, unless infinities or NaN are among the values; then what those add up to.
  [[nodiscard]] double special_sum(const kernels::Bucket& keys) const;
  [[nodiscard]] Number squared_deviations(const core::ExactSums::Total& total) const;
  [[nodiscard]] double real_of(Statistic statistic, const core::ExactSums::Total& total) const;

  Grouping grouping_;
  GroupCells groups_;
  kernels::SortKeys keys_;
  bool skips_nan_;
  std::vector<Statistic> wanted_;
  std::optional<CountQuery> counts_;  // if the sums are plain ones
  core::ExactSums sums_;
  std::vector<Column> columns_;
};

}  // namespace cohist::query
