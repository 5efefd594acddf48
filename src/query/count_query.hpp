#pragma once

#include <vector>

#include "src/core/slots.hpp"
#include "src/query/range_query.hpp"

namespace cohist::query {

/// A histogram. Blocks are counted straight into the result, and an integer sum that wraps on the
/// way leaves a carry beside it.
class CountQuery final : public MergeableQuery {
 public:
  /// Without `keeps_squares`, the result of real weights has the bits of their sums, in the slots
  /// of unsigned ones. That takes half the memory.
  explicit CountQuery(Layout layout, bool keeps_squares = true);

  /// Of the blocks that `range` has seen. It is done at once if that counted each value.
  CountQuery(Layout layout, const RangeQuery& range, bool keeps_squares = true);

  void add(const Block& block, Runner& runner) override;
  void save(Message& message) const override;
  void merge(MessageReader& message) override;

  /// Adds a histogram of the same layout.
  void merge(const Histogram& other);

  [[nodiscard]] const Layout& layout() const { return histogram_.layout(); }

  /// Throws Overflow if an integer sum does not fit.
  [[nodiscard]] Histogram finish() &&;

 private:
  void add_some_rows(const Block& block, Runner& runner);
  void add_words(std::size_t first, std::span<const std::uint64_t> words);
  void add_carries(std::size_t first, std::span<const std::uint64_t> carries);

  [[nodiscard]] core::Slots adding_to(core::Slots slots);

  Weights weights_;
  Histogram histogram_;
  core::Carries carries_;
};

}  // namespace cohist::query
