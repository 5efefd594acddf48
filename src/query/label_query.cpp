#include "src/query/label_query.hpp"

#include <algorithm>
#include <bit>

#include "src/core/sample_values.hpp"
#include "src/engine/engine_impl.hpp"
#include "src/engine/tuning.hpp"

namespace cohist::query {
namespace {

void check_labels(std::uint64_t count) {
  support::require(count <= max_bins, "there can be at most 2^27 different labels");
}

}  // namespace

void LabelQuery::add(const Block& block, Runner& runner) {
  Records records{{block.records.columns.at(0)}, {}, block.records.keep, block.records.skip};
  records.skip.resize(std::min(records.skip.size(), block.first_columns_masks));
  skip_repeats(records);
  const GroupedValues input{
      .values = records.columns[0], .keep = records.keep, .skip = records.skip};
  // A set that gets full ends its run early, so all the small ones cost less than the last.
  const std::uint64_t enough = std::bit_ceil(2 * std::min(records_in(records), max_bins) + 1);
  std::uint64_t size = std::max(std::bit_ceil(3 * latest_), tuning::first_key_set_entries);
  for (;; size *= 4) {
    size = std::min({size, enough, 2 * max_bins});
    Report report;
    const std::optional found = runner.engine.collect_keys({static_cast<kernels::Cell>(size)},
                                                           input, runner.options, report);
    runner.record(std::move(report));
    if (found) return latest_ = found->size(), take(*found);
    check_labels(size / 2 + 1);
  }
}

void LabelQuery::take(std::span<const std::uint64_t> keys) {
  if (keys_.empty()) distinct_ = keys.size();
  keys_.insert(keys_.end(), keys.begin(), keys.end());
  if (keys_.size() > 3 * distinct_) drop_repeats();
}

void LabelQuery::drop_repeats() {
  if (distinct_ == keys_.size()) return;
  std::ranges::sort(keys_);
  keys_.erase(std::ranges::unique(keys_).begin(), keys_.end());
  check_labels(distinct_ = keys_.size());
}

void LabelQuery::save(Message& message) const {
  message.insert(message.end(), {distinct_, keys_.size() - distinct_});
  message.insert(message.end(), keys_.begin(), keys_.end());
}

void LabelQuery::merge(MessageReader& message) {
  const std::span sizes = message.next(2);
  take(message.next(sizes[0]));
  take(message.next(sizes[1]));
}

std::vector<std::uint64_t> LabelQuery::finish() && {
  drop_repeats();
  const kernels::SortKeys order = core::sort_keys_of(type_);
  for (std::uint64_t& key : keys_) key = order.bits(key);
  return std::move(keys_);
}

}  // namespace cohist::query
