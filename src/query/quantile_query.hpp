#pragma once

#include <optional>
#include <vector>

#include "src/query/query.hpp"
#include "src/query/selection.hpp"

namespace cohist::engine {
struct Input;
struct InputLocation;
}  // namespace cohist::engine

namespace cohist::query {

/// Exact quantiles of each group. Of input that is all in memory, rows and bins are selected from
/// directly if they are not too large. All else takes the passes of a Selection, whose partial is
/// the buckets of its sieve.
class QuantileQuery final : public MergeableQuery {
 public:
  QuantileQuery(QuantileRule rule, Grouping grouping, Expected expected = {});

  void see_whole(const Block& block, Runner& runner) override;
  void add(const Block& block, Runner& runner) override;
  void advance() override;
  [[nodiscard]] Later later() const override {
    // Brackets for many groups are slow to make, and see_whole() may need none.
    if (!selection_ && !grouping_.axes.empty()) return Later::likely;
    return selection().is_last_pass() ? Later::none : Later::likely;
  }
  void save(Message& message) const override;
  void merge(MessageReader& message) override;
  [[nodiscard]] unsigned most_passes() const override { return selection().most_passes(); }

  /// Throws InvalidArgument if all weights of a row are 0. A bin of a row may weigh nothing.
  [[nodiscard]] FoundQuantiles finish() &&;

  /// If it is set, the input is one block, and the values go to this memory on the same side.
  std::byte* out = nullptr;

 private:
  [[nodiscard]] Selection& selection() const;
  [[nodiscard]] std::span<std::uint64_t> buckets();
  [[nodiscard]] core::ExactSums& weighted_buckets();
  void sift_all(const GroupedValues& input, Runner& runner);
  void answer_in_parts(const Block& block, std::uint64_t most_rows, Runner& runner);
  void take_passes(const Samples& samples, const engine::InputLocation& location, bool is_split,
                   Runner& runner);
  void take_passes(const GroupedValues& input, Runner& runner);
  [[nodiscard]] FoundQuantiles& found();
  [[nodiscard]] std::uint64_t found_bytes() const;
  [[nodiscard]] std::uint64_t rows_at_once(const engine::Input& described, bool is_split) const;

  QuantileRule rule_;
  Grouping grouping_;
  GroupCells groups_;
  Expected expected_;
  mutable std::optional<Selection> selection_;       // made only if it is needed, as it is large
  std::vector<std::uint64_t> buckets_;               // likewise
  std::optional<core::ExactSums> weighted_buckets_;  // likewise
  std::optional<FoundQuantiles> found_;              // likewise
};

}  // namespace cohist::query
