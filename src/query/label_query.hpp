#pragma once

#include <vector>

#include "src/query/query.hpp"

namespace cohist::query {

/// The labels that occur in the first column. One whose values are missing still occurs, and one
/// that the caller's own mask hides does not.
class LabelQuery final : public MergeableQuery {
 public:
  explicit LabelQuery(SampleType type) : type_(type) {}

  void add(const Block& block, Runner& runner) override;
  void save(Message& message) const override;
  void merge(MessageReader& message) override;

  /// The bits of each, once and in no order. Throws InvalidArgument if they are over max_bins.
  [[nodiscard]] std::vector<std::uint64_t> finish() &&;

 private:
  void take(std::span<const std::uint64_t> keys);
  void drop_repeats();

  SampleType type_;
  std::vector<std::uint64_t> keys_;
  std::size_t distinct_ = 0;  // so many at the front have no repeats
  std::uint64_t latest_ = 0;  // the number in the last block
};

}  // namespace cohist::query
