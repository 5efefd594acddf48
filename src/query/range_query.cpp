#include "src/query/range_query.hpp"

#include <algorithm>

#include "src/core/sample_values.hpp"
#include "src/engine/engine_impl.hpp"

namespace cohist::query {

RangeQuery::RangeQuery(std::span<const SampleType> types) {
  for (const SampleType type : types) extents_.push_back({type});
}

RangeQuery::RangeQuery(SampleType type, std::uint64_t samples, const Options& options)
    : extents_{{type}} {
  if (!engine::pays_by_value(type, samples, options)) return;
  const std::uint64_t values = std::uint64_t{1} << (8 * size_of(type));
  const Number lowest = core::is_signed_integer(type) ? -static_cast<Number>(values) / 2 : 0;
  by_value_.emplace(Axis::integer(values, lowest, lowest + static_cast<Number>(values)));
}

void RangeQuery::see_whole(const Block& block, Runner& runner) {
  // A GPU reads its own memory twice in less time than it hands over so many bins.
  if (by_value_ && runner.engine.is_on_device(block.records.columns.front())) by_value_.reset();
}

void RangeQuery::add(const Block& block, Runner& runner) {
  if (by_value_)
    return runner.record(runner.engine.fill(*by_value_, block.records, runner.options));
  Records records{block.records.columns, {}, block.records.keep, block.records.skip};
  records.columns.resize(extents_.size());
  if (!heeds_all_masks) {
    records.keep.clear();
    records.skip.resize(std::min(records.skip.size(), block.first_columns_masks));
  }
  if (!records.columns.empty()) skip_repeats(records);
  for (std::size_t column = 0; const Extent& own : runner.engine.extents(records, runner.options))
    widen(column++, own);
}

void RangeQuery::widen(std::size_t column, const Extent& extent) {
  extents_[column].min = std::min(extents_[column].min, extent.min);
  extents_[column].max = std::max(extents_[column].max, extent.max);
}

void RangeQuery::advance() {
  is_done_ = true;
  if (!by_value_) return;
  const std::span counts = by_value_->counts();
  const auto occurs = [](std::uint64_t count) { return count != 0; };
  const auto first = std::ranges::find_if(counts, occurs);
  if (first == counts.end()) return;
  const auto last = std::find_if(counts.rbegin(), counts.rend(), occurs).base() - 1;
  const Number lowest = by_value_->axis().edge(0);
  widen(0, {.min = lowest + static_cast<Number>(first - counts.begin()),
            .max = lowest + static_cast<Number>(last - counts.begin())});
}

void RangeQuery::save(Message& message) const {
  for (const auto& [type, min, max] : extents_) {
    const bool is_empty = min > max;
    message.insert(message.end(),
                   {is_empty ? 0U : 1U, core::bits_of(type, min), core::bits_of(type, max)});
  }
}

void RangeQuery::merge(MessageReader& message) {
  for (std::size_t column = 0; column < extents_.size(); ++column) {
    const SampleType type = extents_[column].type;
    if (const std::span words = message.next(3); words[0] != 0)
      widen(column, {type, core::value_of(type, words[1]), core::value_of(type, words[2])});
  }
}

Histogram RangeQuery::regrouped(const Axis& axis) const {
  support::require(by_value_.has_value(), "the range was not found by counting each value");
  const engine::Binning binning = engine::choose_binning({axis, extents_.front().type});
  const std::span counts = by_value_->counts();
  const auto lowest = static_cast<std::int64_t>(by_value_->axis().edge(0));
  std::vector<std::uint64_t> by_cell(binning.cells);
  std::visit(
      [&]<class Binner>(const Binner& binner) {
        for (std::size_t bin = 0; bin < counts.size(); ++bin) {
          const auto bits =
              static_cast<typename Binner::Bits>(lowest + static_cast<std::int64_t>(bin));
          by_cell[binner.cell(bits)] += counts[bin];
        }
      },
      binning.binner);
  Histogram histogram(axis);
  binning.fold(by_cell.data(),
               core::Slots::for_adding(histogram, by_value_->samples()).as<std::uint64_t>());
  return histogram;
}

}  // namespace cohist::query
