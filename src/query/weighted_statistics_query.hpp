#pragma once

#include <vector>

#include "kernels/weighing.hpp"
#include "src/query/statistics_query.hpp"

namespace cohist::query {

/// The weighted statistics of each group. The first pass finds the weights and the means, and the
/// second the deviations from those. Each product is rounded to a double, and all sums are exact.
class WeightedStatisticsQuery final : public MergeableQuery {
 public:
  WeightedStatisticsQuery(Grouping grouping, bool skips_nan);

  void see_whole(const Block& /*block*/, Runner& /*runner*/) override { is_whole_ = true; }
  void add(const Block& block, Runner& runner) override;

  /// Throws InvalidArgument if a weight is negative or not finite.
  void advance() override;
  [[nodiscard]] Later later() const override { return has_means() ? Later::none : Later::likely; }
  void save(Message& message) const override;
  void merge(MessageReader& message) override;
  [[nodiscard]] unsigned most_passes() const override { return 2; }

  /// A column for each Statistic, and then that of the weights. Counts are i64, and all else f64.
  [[nodiscard]] std::vector<Column> finish() const;
  [[nodiscard]] std::vector<Statistics> finish_each() const;

 private:
  /// Of one cell. It is a whole number of words, so that it can be sent as they are.
  struct Found {
    kernels::Bucket keys;
    double weight;
    double sum;
    double deviation;
  };

  [[nodiscard]] bool has_means() const { return !found_.empty(); }
  [[nodiscard]] bool sums_weights() const { return !has_means() || !is_whole_; }
  [[nodiscard]] core::ExactSums new_sums() const;
  void find_means();
  void find_deviations();

  Grouping grouping_;
  GroupCells groups_;
  kernels::SortKeys keys_;
  bool skips_nan_;
  bool is_whole_ =
      false;  // or else the weights are summed again, to see that they have not changed
  core::ExactSums products_;
  core::ExactSums weights_;
  core::ExactSums deviations_;
  std::vector<Found> found_;  // with one to spare
  std::vector<double> means_;
};

}  // namespace cohist::query
