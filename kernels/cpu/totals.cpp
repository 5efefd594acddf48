#include "kernels/cpu/totals.hpp"

#include <algorithm>
#include <functional>
#include <mutex>

namespace cohist::kernels::cpu {
namespace {

// A lock for a stripe of plain additions costs a tenth of an atomic addition for each cell.
constexpr std::size_t stripe_words = std::size_t{32} * whole_cells_words;

}  // namespace

void add_words(Summing summing, std::span<const std::uint64_t> words, std::uint64_t* to) {
  if (summing == Summing::counts) {
    std::transform(words.begin(), words.end(), to, to, std::plus{});
    return;
  }
  if (summing == Summing::maxima) {
    std::transform(words.begin(), words.end(), to, to, std::ranges::max);
    return;
  }
  with_sum_of(summing, [&]<class Sum>(Sum) {
    for (std::size_t word = 0; word < words.size(); word += words_in<Sum>) {
      add_sum(to + word, load_sum<Sum>(&words[word]));
    }
  });
}

void Totals::add(std::span<const std::uint32_t> table, CellMap map, unsigned thread) {
  std::uint64_t* const sums = words_ + map.first;
  if (map.slot_of_cell != nullptr) {
    const std::lock_guard held(lock_of(map.first, 0));
    for (std::size_t cell = 0; cell < table.size(); ++cell) {
      if (table[cell] != 0) sums[map.slot_of_cell[cell]] += table[cell];
    }
    return;
  }
  for_each_stripe(table.size(), map.first, thread, [&](std::size_t first, std::size_t size) {
    for (std::size_t cell = first; cell < first + size; ++cell) sums[cell] += table[cell];
  });
}

void Totals::add_sums(std::span<const std::uint64_t> words, Summing summing, Cell first_cell,
                      unsigned thread) {
  std::uint64_t* const sums = words_ + std::size_t{first_cell} * cell_words_of(summing);
  for_each_stripe(words.size(), first_cell, thread, [&](std::size_t first, std::size_t size) {
    add_words(summing, words.subspan(first, size), sums + first);
  });
}

template <class Add>
void Totals::for_each_stripe(std::size_t size, Cell first_cell, unsigned thread, const Add& add) {
  const std::size_t stripes = support::divide_up(size, stripe_words);
  for (std::size_t turn = 0; turn < stripes; ++turn) {
    const std::size_t stripe = (turn + std::size_t{thread} * 37) % stripes;
    const std::size_t first = stripe * stripe_words;
    const std::lock_guard held(lock_of(first_cell, stripe));
    add(first, std::min(size - first, stripe_words));
  }
}

support::SpinLock& Totals::lock_of(Cell first_cell, std::size_t stripe) {
  return lock(((first_cell * 0x9e3779b1U >> 26) + stripe));
}

}  // namespace cohist::kernels::cpu
