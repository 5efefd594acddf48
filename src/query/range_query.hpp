#pragma once

#include <optional>
#include <vector>

#include "src/query/query.hpp"

namespace cohist::query {

/// The extent of each of the first columns, among the records that the masks leave.
///
/// A histogram of unknown range takes this query and then a CountQuery. Integers of 8 or 16 bits
/// can do with the first pass alone, if that counts each value.
class RangeQuery final : public MergeableQuery {
 public:
  explicit RangeQuery(std::span<const SampleType> types);

  /// For one column of about so many samples, whose plain histogram is to follow.
  RangeQuery(SampleType type, std::uint64_t samples, const Options& options);

  void see_whole(const Block& block, Runner& runner) override;
  void add(const Block& block, Runner& runner) override;
  void advance() override;
  [[nodiscard]] Later later() const override { return by_value_ ? Later::none : Later::likely; }
  void save(Message& message) const override;
  void merge(MessageReader& message) override;

  [[nodiscard]] const std::vector<Extent>& extents() const { return extents_; }

  /// How often each value occurs, if that was the quicker way.
  [[nodiscard]] const std::optional<Histogram>& by_value() const { return by_value_; }

  /// From that, what counting the same samples on an axis would give.
  [[nodiscard]] Histogram regrouped(const Axis& axis) const;

  bool heeds_all_masks = true;  ///< or else only the first column's own

 private:
  void widen(std::size_t column, const Extent& extent);

  std::vector<Extent> extents_;
  std::optional<Histogram> by_value_;
};

}  // namespace cohist::query
