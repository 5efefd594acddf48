#pragma once

#include <vector>

#include "src/cli/channel_queries.hpp"
#include "src/cli/count_input.hpp"
#include "src/query/range_query.hpp"

namespace cohist::cli {

/// What the axes of `count` need to know about the samples of all channels.
class ChannelRanges final : public query::Query {
 public:
  ChannelRanges(const CountRequest& request, const CountInput& input);

  void add(const query::Block& given, query::Runner& runner) override;
  void advance() override;
  [[nodiscard]] query::Later later() const override { return each.later(); }

  /// For a logarithmic axis, of the positive samples.
  [[nodiscard]] Extent extent(std::size_t axis) const;

  /// Whether all finite samples are whole numbers. It is found out only if something is drawn.
  [[nodiscard]] bool is_whole(std::size_t axis) const { return are_whole_.at(axis); }

  /// Whether each value of each channel has a count, so that the files need no further pass.
  [[nodiscard]] bool is_by_value() const { return each.queries.front().by_value().has_value(); }

  EachChannel<query::RangeQuery> each;

 private:
  const std::vector<experiment::AxisRule>& rules_;
  bool has_groups_;
  std::vector<bool> are_whole_;
  std::vector<Number> least_positive_;
};

}  // namespace cohist::cli
