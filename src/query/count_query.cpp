#include "src/query/count_query.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "src/engine/engine_impl.hpp"

namespace cohist::query {

namespace {

Histogram empty_histogram(Layout layout, bool keeps_squares) {
  if (layout.weights == Weights::reals && !keeps_squares)
    layout.weights = Weights::unsigned_integers;
  return Histogram(std::move(layout));
}

}  // namespace

CountQuery::CountQuery(Layout layout, bool keeps_squares)
    : weights_(layout.weights), histogram_(empty_histogram(std::move(layout), keeps_squares)) {}

CountQuery::CountQuery(Layout layout, const RangeQuery& range, bool keeps_squares)
    : weights_(layout.weights),
      histogram_(range.by_value() ? range.regrouped(layout.axes.at(0))
                                  : empty_histogram(std::move(layout), keeps_squares)) {
  is_done_ = range.by_value().has_value();
}

void CountQuery::add(const Block& block, Runner& runner) {
  if (!block.first_row.empty() && !layout().batch.empty()) return add_some_rows(block, runner);
  const core::Slots slots =
      adding_to(core::Slots::for_adding(histogram_, records_in(block.records)));
  std::optional<Layout> real;
  if (weights_ != layout().weights) real = {layout().axes, weights_, layout().batch};
  runner.record(runner.engine.fill(real ? *real : layout(), slots, block.records, runner.options));
}

core::Slots CountQuery::adding_to(core::Slots slots) {
  slots.weights = weights_;
  slots.carries = &carries_;
  return slots;
}

void CountQuery::add_some_rows(const Block& block, Runner& runner) {
  const std::vector<std::uint64_t>& batch = layout().batch;
  std::vector<std::uint64_t> rows = block.records.columns.at(0).shape;
  bool fits = block.first_row.size() == batch.size() && rows.size() >= batch.size();
  for (std::size_t at = 0; fits && at < batch.size(); ++at)
    fits = rows[at] <= batch[at] && block.first_row[at] <= batch[at] - rows[at];
  support::require(fits, "a block has rows that the whole has not");
  rows.resize(batch.size());
  CountQuery part({layout().axes, weights_, rows}, core::Slots(histogram_).has_squares);
  part.add({block.records}, runner);

  // Rows that differ only in the last dimension lie side by side in both.
  const core::Slots from(part.histogram_);
  const std::size_t line_slots = rows.back() * from.row_slots;
  const std::size_t all_slots = core::Slots(histogram_).count();
  for (std::size_t line = 0; line * line_slots < from.count(); ++line) {
    std::uint64_t row = block.first_row.back();
    for (std::size_t at = batch.size() - 1, left = line, step = 1; at-- > 0; left /= rows[at]) {
      step *= batch[at + 1];
      row += (block.first_row[at] + left % rows[at]) * step;
    }
    const std::span words = from.as<const std::uint64_t>().subspan(line * line_slots);
    add_words(row * from.row_slots, words.first(line_slots));
    if (from.has_squares)
      add_words(all_slots + row * from.row_slots, words.subspan(from.count(), line_slots));
    if (!part.carries_.empty())
      add_carries(row * from.row_slots,
                  std::span(part.carries_).subspan(line * line_slots, line_slots));
  }
}

void CountQuery::add_words(std::size_t first, std::span<const std::uint64_t> words) {
  const core::Slots slots = adding_to(core::Slots::for_writing(histogram_));
  if (slots.weights == Weights::reals) {
    const std::span sums = slots.as<double>().subspan(first);
    for (std::size_t at = 0; at < words.size(); ++at) sums[at] += std::bit_cast<double>(words[at]);
    return;
  }
  for (std::size_t at = 0; at < words.size(); ++at)
    slots.add_integer(first + at, kernels::IntegerSum::of(words[at], slots.integer_type()));
}

void CountQuery::add_carries(std::size_t first, std::span<const std::uint64_t> carries) {
  carries_.resize(core::Slots(histogram_).count());
  for (std::size_t at = 0; at < carries.size(); ++at) carries_[first + at] += carries[at];
}

void CountQuery::save(Message& message) const {
  put_cells(message, core::Slots(histogram_).as<const std::uint64_t>(), 1);
  message.push_back(carries_.size());
  message.insert(message.end(), carries_.begin(), carries_.end());
}

void CountQuery::merge(MessageReader& message) {
  const core::Slots slots(histogram_);
  message.take_cells(
      slots.words(), 1,
      [this](std::size_t first, std::span<const std::uint64_t> words) { add_words(first, words); });
  const std::span carries = message.next(message.next());
  MessageReader::expect(carries.size() <= slots.count());
  if (!carries.empty()) add_carries(0, carries);
}

void CountQuery::merge(const Histogram& other) {
  support::require(other.layout() == layout(), "the histograms differ in their layout");
  add_words(0, core::Slots(other).as<const std::uint64_t>());
}

Histogram CountQuery::finish() && {
  if (std::ranges::any_of(carries_, [](std::uint64_t carry) { return carry != 0; }))
    core::refuse_overflow(layout().weights);
  return std::move(histogram_);
}

}  // namespace cohist::query
