// Where the threads' tables are added up.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "kernels/binners.hpp"
#include "kernels/sums.hpp"
#include "support/waiting.hpp"

namespace cohist::kernels::cpu {

/// Adds whole cells to those at `to`.
void add_words(Summing summing, std::span<const std::uint64_t> words, std::uint64_t* to);

/// The cells of the totals that a table's cells stand for.
struct CellMap {
  Cell first = 0;
  const Cell* slot_of_cell = nullptr;  ///< counted from `first`; null if they are in order
};

/// The 64-bit counts or sums of a run, by cell, into which all CPU threads add: either all by whole
/// tables, whose cells are the same or apart, or all cell by cell.
class Totals {
 public:
  explicit Totals(std::uint64_t* words) : words_(words) {}

  /// Threads with different `thread` numbers begin at different cells, and so seldom meet.
  void add(std::span<const std::uint32_t> table, CellMap map, unsigned thread);
  void add_sums(std::span<const std::uint64_t> words, Summing summing, Cell first_cell,
                unsigned thread);

  void add_to_cell(Cell cell, std::uint32_t count) {
    if (count != 0) support::system_fetch_add(words_[cell], count);
  }

  [[nodiscard]] std::uint64_t* words() const { return words_; }

  static constexpr std::size_t locks = 256;
  [[nodiscard]] support::SpinLock& lock(std::size_t index) { return locks_[index % locks].lock; }

 private:
  template <class Add>
  void for_each_stripe(std::size_t size, Cell first_cell, unsigned thread, const Add& add);
  support::SpinLock& lock_of(Cell first_cell, std::size_t stripe);

  std::uint64_t* words_;
  struct alignas(64) Line {
    support::SpinLock lock;
  };
  std::array<Line, locks> locks_{};
};

}  // namespace cohist::kernels::cpu
