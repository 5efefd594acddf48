#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "kernels/cpu/terms.hpp"
#include "kernels/cpu/totals.hpp"

namespace cohist::kernels::cpu {

/// One thread's sums for a segment. A small table of plain sums has Lanes in front of it, in copies
/// like a PrivateTable's, since a term goes into those with a single vector addition.
class SumTable {
 public:
  void reset(const RecordLayout& layout);

  /// `cells` are counted from the segment's first, and have not been placed.
  void add(const Terms& terms, std::span<Cell> cells);

  /// Adds the sums to the totals from `first_cell` on. The table needs a reset() after that.
  void flush(Totals& totals, Cell first_cell, unsigned thread);

 private:
  void carry_lanes();

  const RecordLayout* layout_ = nullptr;
  std::vector<std::uint64_t> words_;
  std::vector<Lanes> lanes_;
  std::size_t copies_ = 0;
  std::size_t in_lanes_ = 0;  // terms
};

}  // namespace cohist::kernels::cpu
