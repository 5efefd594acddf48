#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "kernels/binners.hpp"
#include "kernels/cpu/block_loops.hpp"
#include "kernels/cpu/totals.hpp"

namespace cohist::kernels::cpu {

/// One thread's 32-bit counters. Incrementing a counter again has to wait for the last increment,
/// so neighbouring samples go to different copies of the table. A table that is too large for the
/// L1 cache has 8-bit counters in front, which add to the wide ones when they wrap.
class PrivateTable {
 public:
  void reset(Cell cells);

  /// May change `cells`.
  void add_cells(Cell* cells, std::size_t count, const BlockLoops& loops, Prefetcher ahead);

  /// Not if one value is so common that add_cells() is quicker.
  [[nodiscard]] bool takes_shorts(const std::byte* shorts, std::size_t count) const;

  /// For 16-bit samples whose cells are their bits plus `offset`.
  void add_shorts(const std::byte* shorts, std::size_t count, Cell offset, InstructionSet set,
                  Prefetcher ahead);
  void add_bytes(const std::byte* bytes, std::size_t count);

  [[nodiscard]] bool has_copies() const { return copies_ > 1; }

  /// For a loop that increments the counters itself.
  [[nodiscard]] Copies copies();

  /// The first copy, which has more than 256 counters however few the cells.
  [[nodiscard]] std::uint32_t* counters() { return counters_.data(); }

  /// Adds the counts to `totals`. The table needs a reset() after that.
  void flush(Totals& totals, CellMap map, unsigned thread);

 private:
  std::uint32_t* all_copies();
  template <class Index, class Word>
  void increment(const std::byte* indices, std::size_t count, Cell offset, Prefetcher ahead);

  std::vector<std::uint32_t> counters_;
  std::vector<std::uint8_t> narrow_;  // empty for a small table
  Cell cells_ = 0;
  std::size_t copies_ = 1;
  std::size_t stride_ = 0;
};

}  // namespace cohist::kernels::cpu
