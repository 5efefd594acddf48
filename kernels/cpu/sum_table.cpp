#include "kernels/cpu/sum_table.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

namespace cohist::kernels::cpu {
namespace {

// As much as the L1 cache holds beside a block.
constexpr std::size_t copies_budget_bytes = std::size_t{34} << 10;
constexpr std::size_t max_copies = 4;

// A copy of the lanes is carried after so many terms, which a larger one would not repay.
constexpr std::size_t lane_terms = 1 << 16;
constexpr Cell most_lane_cells = lane_terms / 4 + 4;

void add_in_turn(std::array<Lanes*, max_copies> tables, std::span<const Cell> cells,
                 const Lanes* terms) {
  using Pair = std::int64_t __attribute__((vector_size(sizeof(Lanes))));
  const auto add = [&](Lanes* table, std::size_t index) {
    Lanes& sum = table[cells[index]];
    sum = std::bit_cast<Lanes>(std::bit_cast<Pair>(sum) + std::bit_cast<Pair>(terms[index]));
  };
  std::size_t index = 0;
  for (; index + max_copies <= cells.size(); index += max_copies) {
    for (std::size_t turn = 0; turn < max_copies; ++turn) add(tables[turn], index + turn);
  }
  for (; index < cells.size(); ++index) add(tables[index % max_copies], index);
}

}  // namespace

void SumTable::reset(const RecordLayout& layout) {
  layout_ = &layout;
  const std::size_t cells = layout.segment_cells;
  words_.assign(cells * layout.cell_words(), 0);
  const bool has_lanes = layout.summing == Summing::integers && cells <= most_lane_cells;
  copies_ = has_lanes ? std::bit_floor(std::clamp<std::size_t>(
                            copies_budget_bytes / (cells * sizeof(Lanes)), 1, max_copies))
                      : 0;
  lanes_.assign(copies_ * cells, {});
  in_lanes_ = 0;
}

void SumTable::add(const Terms& terms, std::span<Cell> cells) {
  if (copies_ == 0 || !terms.are_at_home()) {
    terms.place(cells);
    return with_exact_sum_of(layout_->summing, [&]<class Sum>(Sum) {
      terms.add_to<Sum>(cells, [words = words_.data()](Cell cell) {
        return words + std::size_t{cell} * words_in<Sum>;
      });
    });
  }
  // A block counts in whole rounds, since its first terms always go to the first copies.
  const std::size_t rounded = support::divide_up(cells.size(), max_copies) * max_copies;
  if (in_lanes_ + rounded > lane_terms * copies_) carry_lanes();
  in_lanes_ += rounded;
  std::array<Lanes*, max_copies> tables{};
  for (std::size_t turn = 0; turn < max_copies; ++turn)
    tables[turn] = &lanes_[(turn & (copies_ - 1)) * layout_->segment_cells];
  add_in_turn(tables, cells, terms.lanes());
}

void SumTable::carry_lanes() {
  if (std::exchange(in_lanes_, 0) == 0) return;
  const std::size_t step = layout_->cell_words();
  const Window& window = layout_->window;
  for (Lanes* copy = lanes_.data(); copy < lanes_.data() + lanes_.size();
       copy += layout_->segment_cells) {
    std::uint64_t* sum = &words_[std::size_t{window.home - window.first} * words_in<IntegerSum>];
    for (Lanes& lanes : std::span(copy, layout_->segment_cells))
      add_term<IntegerSum>(std::exchange(sum, sum + step), 0, std::exchange(lanes, {}).wide());
  }
}

void SumTable::flush(Totals& totals, Cell first_cell, unsigned thread) {
  carry_lanes();
  totals.add_sums(words_, layout_->summing, first_cell * layout_->window.planes, thread);
}

}  // namespace cohist::kernels::cpu
