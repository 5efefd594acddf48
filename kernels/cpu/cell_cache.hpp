#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "kernels/binners.hpp"
#include "kernels/cpu/totals.hpp"

namespace cohist::kernels::cpu {

/// Stands in for a private table that would be too large. It holds the counts or sums of recent
/// cells, so that threads do not fight over hot ones, and adds one to the totals when its cell is
/// evicted.
template <class Amount>
class CellCache {
 public:
  void reset() { entries_.assign(std::size_t{1} << entries_log2, {}); }

  void add(Cell cell, Amount amount, Totals& totals) {
    Entry& entry = entries_[cell * 0x9e3779b1U >> (32 - entries_log2)];
    if (entry.cell != cell) {
      totals.add_to_cell(entry.cell, entry.amount);
      entry = {cell, {}};
      totals.prefetch<Amount>(cell);  // an atomic addition waits out the whole of a cache miss
    }
    entry.amount += amount;
  }

  /// The cache needs a reset() after this.
  void flush(Totals& totals) const {
    for (const Entry& entry : entries_) totals.add_to_cell(entry.cell, entry.amount);
  }

 private:
  struct Entry {
    Cell cell = 0;
    Amount amount{};
  };

  // The prefetched lines of 2,048 cells still fit the L2 cache.
  static constexpr unsigned entries_log2 = 11;

  std::vector<Entry> entries_;
};

}  // namespace cohist::kernels::cpu
