#pragma once

#include <optional>
#include <vector>

#include "src/query/query.hpp"
#include "src/query/selection.hpp"

namespace cohist::engine {
struct Input;
}

namespace cohist::query {

/// Exact quantiles of each group. Short rows that are all in memory are selected from directly, and
/// all else takes the passes of a Selection, whose partial is the buckets of its sieve.
class QuantileQuery final : public MergeableQuery {
 public:
  QuantileQuery(QuantileRule rule, Grouping grouping, Expected expected = {});

  void see_whole(const Block& block, Runner& runner) override;
  void add(const Block& block, Runner& runner) override;
  void advance() override;
  [[nodiscard]] Later later() const override {
    return selection().is_last_pass() ? Later::none : Later::likely;
  }
  void save(Message& message) const override;
  void merge(MessageReader& message) override;
  [[nodiscard]] unsigned most_passes() const override { return selection().most_passes(); }

  [[nodiscard]] FoundQuantiles finish() &&;

 private:
  [[nodiscard]] Selection& selection() const;
  [[nodiscard]] std::span<std::uint64_t> buckets();
  void answer_in_parts(const Block& block, std::uint64_t most_rows, Runner& runner);
  void select_rows(engine::Input& described, Runner& runner);

  QuantileRule rule_;
  Grouping grouping_;
  GroupCells groups_;
  Expected expected_;
  mutable std::optional<Selection> selection_;  // made only if it is needed, as it is large
  std::vector<std::uint64_t> buckets_;          // likewise
  FoundQuantiles found_;
};

}  // namespace cohist::query
