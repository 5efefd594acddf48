#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <utility>
#include <vector>

#include "kernels/binners.hpp"
#include "kernels/cpu/prefetch.hpp"
#include "kernels/cpu/totals.hpp"

namespace cohist::kernels::cpu {

// The prefetched lines of 2,048 cells still fit the L2 cache.
inline constexpr unsigned cache_entries_log2 = 11;

[[nodiscard]] inline std::size_t cache_entry_of(Cell cell) {
  return cell * 0x9e3779b1U >> (32 - cache_entries_log2);
}

/// Stands in for a private table that would be too large. It holds the counts of recent cells, so
/// that threads do not fight over hot ones, and adds one to the totals when its cell is evicted.
class CellCache {
 public:
  void reset() { entries_.assign(std::size_t{1} << cache_entries_log2, {}); }

  void add(Cell cell, std::uint32_t amount, Totals& totals) {
    Entry& entry = entries_[cache_entry_of(cell)];
    if (entry.cell != cell) {
      totals.add_to_cell(entry.cell, entry.amount);
      entry = {cell, 0};
      // An atomic addition waits out the whole of a cache miss.
      prefetch_to_write(totals.words() + cell);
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
    std::uint32_t amount = 0;
  };

  std::vector<Entry> entries_;
};

/// The same for a Sum, which would take an atomic operation for each word. So evicted ones wait
/// until there are enough for one stripe of the totals, and are then added under its lock.
template <class Sum>
class SumCache {
 public:
  void reset() {
    entries_.assign(std::size_t{1} << cache_entries_log2, {});
    waiting_.resize(Totals::locks * stripe_entries);
    sizes_.fill(0);
  }

  /// The words to add to, until the next call.
  [[nodiscard]] std::uint64_t* words_at(Cell cell, Totals& totals) {
    Entry& entry = entries_[cache_entry_of(cell)];
    if (entry.cell != cell) {
      evict(entry, totals);
      entry = {cell};
    }
    return entry.words.data();
  }

  /// The cache needs a reset() after this.
  void flush(Totals& totals) {
    for (const Entry& entry : entries_) evict(entry, totals);
    for (std::size_t stripe = 0; stripe < Totals::locks; ++stripe) add_stripe(stripe, totals);
  }

 private:
  struct Entry {
    Cell cell = no_cell;
    std::array<std::uint64_t, words_in<Sum>> words{};
  };

  static constexpr std::size_t stripe_entries = 32;

  void evict(const Entry& entry, Totals& totals) {
    if (entry.cell == no_cell) return;
    const std::size_t stripe = entry.cell / 64 % Totals::locks;
    waiting_[stripe * stripe_entries + sizes_[stripe]] = entry;
    if (++sizes_[stripe] == stripe_entries) add_stripe(stripe, totals);
  }

  void add_stripe(std::size_t stripe, Totals& totals) {
    const std::span some(&waiting_[stripe * stripe_entries], std::exchange(sizes_[stripe], 0));
    if (some.empty()) return;
    const auto words_of = [&](const Entry& entry) {
      return totals.words() + std::size_t{entry.cell} * words_in<Sum>;
    };
    for (const Entry& entry : some) {
      prefetch_to_write(words_of(entry));
      prefetch_to_write(words_of(entry) + words_in<Sum> - 1);
    }
    const std::lock_guard lock(totals.lock(stripe));
    for (const Entry& entry : some) add_sum(words_of(entry), load_sum<Sum>(entry.words.data()));
  }

  std::vector<Entry> entries_;
  std::vector<Entry> waiting_;
  std::array<std::uint8_t, Totals::locks> sizes_{};
};

}  // namespace cohist::kernels::cpu
