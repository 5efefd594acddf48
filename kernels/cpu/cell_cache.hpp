#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "kernels/binners.hpp"
#include "kernels/cpu/totals.hpp"

namespace cohist::kernels::cpu {

/// Stands in for a private table that would be too large. It holds the counts of recent cells, so
/// that threads do not fight over hot ones, and adds a count to the totals when its cell is
/// evicted.
class CellCache {
 public:
  void reset() { entries_.assign(std::size_t{1} << entries_log2, {}); }

  void add(Cell cell, Totals& totals) {
    Entry& entry = entries_[cell * 0x9e3779b1U >> (32 - entries_log2)];
    if (entry.cell != cell) {
      if (entry.count != 0) totals.add_to_cell(entry.cell, entry.count);
      entry = {cell, 0};
      totals.prefetch(cell);  // an atomic addition waits out the whole of a cache miss
    }
    ++entry.count;
  }

  /// The cache needs a reset() after this.
  void flush(Totals& totals) const {
    for (const Entry& entry : entries_) {
      if (entry.count != 0) totals.add_to_cell(entry.cell, entry.count);
    }
  }

 private:
  struct Entry {
    Cell cell = 0;
    std::uint32_t count = 0;
  };

  // The prefetched lines of 2,048 cells still fit the L2 cache.
  static constexpr unsigned entries_log2 = 11;

  std::vector<Entry> entries_;
};

}  // namespace cohist::kernels::cpu
