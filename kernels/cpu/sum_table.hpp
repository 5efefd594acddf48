#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "kernels/cpu/totals.hpp"
#include "kernels/sums.hpp"

namespace cohist::kernels::cpu {

/// One thread's sums of weights, in copies like a PrivateTable's.
class SumTable {
 public:
  void reset(Cell cells, Summing summing);

  /// `weights` are the words of a sum for each cell.
  void add(const Cell* cells, const std::uint64_t* weights, std::size_t count);

  /// Adds the sums to the totals from `first_cell` on. The table needs a reset() after that.
  void flush(Totals& totals, Cell first_cell, unsigned thread);

 private:
  std::vector<std::uint64_t> words_;
  Summing summing_ = Summing::reals;
  std::size_t copy_words_ = 0;
  std::size_t copies_ = 1;
};

}  // namespace cohist::kernels::cpu
