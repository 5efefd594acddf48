#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "kernels/binners.hpp"
#include "support/waiting.hpp"

namespace cohist::kernels::cpu {

/// The 64-bit counts of a run, by cell, into which all CPU threads add: either all by whole tables,
/// or all cell by cell.
class Totals {
 public:
  explicit Totals(std::uint64_t* cells) : cells_(cells) {}

  /// Threads with different `thread` numbers begin at different cells, and so seldom meet.
  void add(std::span<const std::uint32_t> table, unsigned thread);

  void add_to_cell(Cell cell, std::uint64_t count) {
    support::system_fetch_add(cells_[cell], count);
  }
  void prefetch(Cell cell) const { __builtin_prefetch(cells_ + cell, 1, 2); }

 private:
  void add_stripe(std::span<const std::uint32_t> counts, std::size_t stripe);

  std::uint64_t* cells_;
  std::array<support::SpinLock, 64> stripe_locks_{};
};

}  // namespace cohist::kernels::cpu
