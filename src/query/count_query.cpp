#include "src/query/count_query.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "src/engine/engine_impl.hpp"

namespace cohist::query {

namespace {

Layout without_squares(Layout layout) {
  layout.weights = Weights::unsigned_integers;
  return layout;
}

}  // namespace

CountQuery::CountQuery(Layout layout, bool keeps_squares)
    : layout_(layout.weights == Weights::reals && !keeps_squares ? layout : Layout()),
      histogram_(layout_.axes.empty() ? std::move(layout) : without_squares(std::move(layout))) {
  const core::Slots slots(histogram_);
  if (slots.weights == Weights::none) return;
  sums_.emplace(slots.has_squares ? kernels::Summing::powers : kernels::Summing::integers,
                slots.count());
}

CountQuery::CountQuery(Layout layout, const RangeQuery& range, bool keeps_squares)
    : CountQuery(std::move(layout), keeps_squares) {
  is_done_ = range.by_value().has_value();
  if (is_done_) histogram_ = range.regrouped(histogram_.axis());
}

void CountQuery::add(const Block& block, Runner& runner) {
  if (!block.first_row.empty() && !layout().batch.empty()) return add_some_rows(block, runner);
  runner.record(sums_ ? runner.engine.sum_weights(*sums_, layout(), block.records, runner.options)
                      : runner.engine.fill(histogram_, block.records, runner.options));
}

void CountQuery::add_some_rows(const Block& block, Runner& runner) {
  const std::vector<std::uint64_t>& batch = layout().batch;
  std::vector<std::uint64_t> rows = block.records.columns.at(0).shape;
  bool fits = block.first_row.size() == batch.size() && rows.size() >= batch.size();
  for (std::size_t at = 0; fits && at < batch.size(); ++at)
    fits = rows[at] <= batch[at] && block.first_row[at] <= batch[at] - rows[at];
  support::require(fits, "a block has rows that the whole has not");
  rows.resize(batch.size());
  CountQuery part({layout().axes, layout().weights, rows}, layout_.axes.empty());
  part.add({block.records}, runner);

  // Rows that differ only in the last dimension lie side by side in both.
  const core::Slots from(part.histogram_);
  const std::size_t line_slots = rows.back() * from.row_slots;
  const auto start_of = [&](std::size_t line) {
    std::uint64_t row = block.first_row.back();
    for (std::size_t at = batch.size() - 1, step = 1; at-- > 0; line /= rows[at]) {
      step *= batch[at + 1];
      row += (block.first_row[at] + line % rows[at]) * step;
    }
    return row * from.row_slots;
  };
  if (sums_ && part.sums_) {
    return part.sums_->for_each_sum([&](int unit, std::size_t cell, const std::uint64_t* words) {
      sums_->add(unit, start_of(cell / line_slots) + cell % line_slots, words);
    });
  }
  const std::span counts = core::Slots::for_writing(histogram_).as<std::uint64_t>();
  for (std::size_t line = 0; line * line_slots < from.count(); ++line) {
    kernels::cpu::add_words(kernels::Summing::counts,
                            from.as<const std::uint64_t>().subspan(line * line_slots, line_slots),
                            &counts[start_of(line)]);
  }
}

void CountQuery::save(Message& message) const {
  if (sums_) return put_sums(message, *sums_);
  put_cells(message, core::Slots(histogram_).as<const std::uint64_t>(), 1);
}

void CountQuery::merge(MessageReader& message) {
  if (sums_) return take_sums(message, *sums_);
  const std::span counts = core::Slots::for_writing(histogram_).as<std::uint64_t>();
  message.take_cells(counts.size(), 1,
                     [&](std::size_t first, std::span<const std::uint64_t> words) {
                       kernels::cpu::add_words(kernels::Summing::counts, words, &counts[first]);
                     });
}

void CountQuery::merge(const Histogram& other) {
  support::require(other.layout() == layout(), "the histograms differ in their layout");
  const core::Slots slots(other);
  for (std::size_t cell = 0; sums_ && cell < slots.count(); ++cell) {
    const auto [low, high] =
        kernels::IntegerSum::of(slots.as<std::uint64_t>()[cell], slots.integer_type());
    sums_->add(0, cell, std::array{low, high}.data());
  }
}

void CountQuery::round(const core::ExactSums::Sharing& share) {
  if (std::exchange(gives_reals, false) && layout().weights == Weights::none) {
    const std::span counts = core::Slots::for_writing(histogram_).as<std::uint64_t>();
    constexpr std::size_t together = 16;  // since each takes far less time than rounding a sum
    share(support::divide_up(counts.size(), together), [counts](support::Range part) {
      for (std::size_t slot = part.begin * together;
           slot < std::min(part.end * together, counts.size()); ++slot) {
        if (counts[slot] != 0)
          counts[slot] = std::bit_cast<std::uint64_t>(
              static_cast<double>(static_cast<std::int64_t>(counts[slot])));
      }
    });
  }
  if (!sums_) return;
  core::Slots slots = core::Slots::for_writing(histogram_);
  slots.weights = layout().weights;
  std::exchange(sums_, std::nullopt)->round_into(slots, share);
}

Histogram CountQuery::finish() && {
  round(core::ExactSums::alone);
  return std::move(histogram_);
}

Histogram CountQuery::finish_as_integers() const {
  Histogram whole({layout().axes, Weights::signed_integers, layout().batch});
  if (sums_) sums_->round_into(core::Slots::for_writing(whole));
  return whole;
}

}  // namespace cohist::query
