#include "kernels/cpu/sum_table.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace cohist::kernels::cpu {
namespace {

// As much as the L1 cache holds beside a block.
constexpr std::size_t copies_budget_bytes = std::size_t{34} << 10;
constexpr std::size_t max_copies = 4;

template <class Sum>
void add_in_turn(std::array<std::uint64_t*, max_copies> tables, const Cell* cells,
                 const std::uint64_t* weights, std::size_t count) {
  const auto add = [&](std::uint64_t* table, std::size_t index) {
    add_sum(table + std::size_t{cells[index]} * sum_words,
            load_sum<Sum>(weights + index * sum_words));
  };
  std::size_t index = 0;
  for (; index + max_copies <= count; index += max_copies) {
    for (std::size_t turn = 0; turn < max_copies; ++turn) add(tables[turn], index + turn);
  }
  for (; index < count; ++index) add(tables[0], index);
}

}  // namespace

void SumTable::reset(Cell cells, Summing summing) {
  summing_ = summing;
  copy_words_ = std::size_t{cells} * sum_words;
  copies_ = std::bit_floor(std::clamp<std::size_t>(
      copies_budget_bytes / (copy_words_ * sizeof(std::uint64_t)), 1, max_copies));
  words_.assign(copies_ * copy_words_, 0);
}

void SumTable::add(const Cell* cells, const std::uint64_t* weights, std::size_t count) {
  std::array<std::uint64_t*, max_copies> tables{};
  for (std::size_t turn = 0; turn < max_copies; ++turn) {
    tables[turn] = words_.data() + (turn & (copies_ - 1)) * copy_words_;
  }
  with_weight_sum_of(summing_,
                     [&]<class Sum>(Sum) { add_in_turn<Sum>(tables, cells, weights, count); });
}

void SumTable::flush(Totals& totals, Cell first_cell, unsigned thread) {
  for (std::size_t copy = 1; copy < copies_; ++copy) {
    add_words(summing_, std::span(words_).subspan(copy * copy_words_, copy_words_), words_.data());
  }
  totals.add_sums(std::span(words_).first(copy_words_), summing_, first_cell, thread);
}

}  // namespace cohist::kernels::cpu
