#pragma once

#include <optional>

#include "src/core/exact_sums.hpp"
#include "src/query/range_query.hpp"

namespace cohist::query {

/// A histogram. Blocks are counted straight into the result. Weights are summed exactly, and
/// rounded once.
class CountQuery final : public MergeableQuery {
 public:
  /// Without `keeps_squares`, the result of real weights has the bits of their sums, in the slots
  /// of unsigned ones. That takes half the memory.
  explicit CountQuery(Layout layout, bool keeps_squares = true);

  /// Of the blocks that `range` has seen. It is done at once if that counted each value.
  CountQuery(Layout layout, const RangeQuery& range, bool keeps_squares = true);

  void add(const Block& block, Runner& runner) override;
  void conclude(Runner& runner) override { round(std::ref(runner)); }
  void save(Message& message) const override;
  void merge(MessageReader& message) override;

  /// Adds a histogram of the same layout, which has integer weights.
  void merge(const Histogram& other);

  [[nodiscard]] const Layout& layout() const {
    return layout_.axes.empty() ? histogram_.layout() : layout_;
  }

  /// Throws Overflow if an integer sum does not fit.
  [[nodiscard]] Histogram finish() &&;

  /// For a layout of real weights, if all that it was given were signed integers.
  [[nodiscard]] Histogram finish_as_integers() const;

  /// Whether the slots of counts are to have the bits of doubles in the end.
  bool gives_reals = false;

 private:
  void round(const core::ExactSums::Sharing& share);
  void add_some_rows(const Block& block, Runner& runner);

  Layout layout_;  // only if it is not the histogram's
  Histogram histogram_;
  std::optional<core::ExactSums> sums_;
};

}  // namespace cohist::query
