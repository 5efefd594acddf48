#include "src/query/groups.hpp"

#include <algorithm>

#include "kernels/weighing.hpp"
#include "src/engine/arrange.hpp"
#include "support/require.hpp"

namespace cohist::query {

GroupCells Grouping::cells() const {
  const std::uint64_t groups = engine::groups_in(axes, batch);
  const std::uint64_t row_bins = batch.empty() ? groups : engine::groups_in(axes, {});
  return {groups / row_bins, row_bins};
}

GroupedValues Grouping::values_in(const Block& block) const {
  const std::vector<Array>& columns = block.records.columns;
  support::require(!columns.empty() && columns.size() >= axes.size() &&
                       columns.back().type == type && (!has_weights || block.records.weights) &&
                       std::ranges::mismatch(batch, columns.back().shape).in1 == batch.end(),
                   "a block of the values has another type or shape than the whole");
  const std::span grouped = std::span(columns).first(axes.size());
  return {columns.back(),
          {grouped.begin(), grouped.end()},
          axes,
          batch.size(),
          block.records.keep,
          block.records.skip,
          has_weights ? block.records.weights : std::nullopt};
}

Grouping grouping_of(const GroupedValues& input) {
  const std::span batch = engine::batch_of(input);
  return {input.values.type, input.axes, {batch.begin(), batch.end()}, input.weights.has_value()};
}

Block block_of(const GroupedValues& input) {
  Block block{
      {.columns = input.columns, .weights = input.weights, .keep = input.keep, .skip = input.skip}};
  block.records.columns.push_back(input.values);
  return block;
}

core::ExactSums weighted_sums_of(std::uint64_t cells) {
  return {kernels::Summing::moments, cells + kernels::Weighing::further_cells};
}

void check_weights(const core::ExactSums& weighted_sums) {
  const std::size_t refused = weighted_sums.cells() - kernels::Weighing::further_cells;
  weighted_sums.for_each_total({refused, refused + 1},
                               [](std::size_t, const auto&) { check_weights(false); });
}

void check_weights(bool are_fit) {
  support::require(are_fit,
                   "weights must be non-negative and finite, but one is negative, NaN or inf");
}

void refuse_change() {
  throw Error("the values or their weights changed between two passes over them");
}

}  // namespace cohist::query
