#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "kernels/cpu/counter.hpp"
#include "kernels/cpu/indexer.hpp"
#include "kernels/cpu/sum_table.hpp"
#include "kernels/cpu/weigher.hpp"

namespace cohist::kernels::cpu {

/// Counts or sums records for one thread. Reused from run to run.
///
/// Long segments go into a private table, which is added to the totals when the segment ends. Short
/// ones, and those too large for a table, go straight into the totals.
class RecordCounter {
 public:
  /// Of `setup`, it takes the instruction set, the totals and the capacity.
  void start(const RecordLayout& layout, const CounterSetup& setup, unsigned thread,
             unsigned threads);

  /// `claimed` includes the records, and nobody else counts any of it.
  void count(support::Range records, support::Range claimed);

  /// Adds what is left to the totals.
  void finish();

  // For few records, these two take the place of all the others.

  /// Adds straight to the words of the cells. Masked records are not counted.
  void add_few(const RecordLayout& layout, InstructionSet set, std::uint64_t* words);

  /// The cells that get a term, and the words of their sums. It spares a pass over all cells.
  [[nodiscard]] std::pair<std::vector<Cell>, std::vector<std::uint64_t>> list_few(
      const RecordLayout& layout, InstructionSet set);

  /// After those.
  [[nodiscard]] std::span<const std::uint64_t> flags() const { return terms_.flags(); }

 private:
  void start_stages(const RecordLayout& layout, InstructionSet set);

  /// Each record's cell, counted from `first_cell`. For sums it also reads the terms.
  [[nodiscard]] std::span<Cell> cells_of(support::Range block, Cell first_cell, bool adds_rows);

  /// Calls words_at(cell) for where each term of these records goes.
  template <class WordsAt>
  void add_terms(support::Range records, const WordsAt& words_at);

  enum class Route : std::uint8_t {
    samples,  ///< one unmasked column: a Counter takes it, with all its shortcuts
    counts,
    sums,
    totals,
  };

  [[nodiscard]] Route choose_route() const;
  void open(std::uint64_t segment);
  void close();
  void add_samples(support::Range records);
  void add_to_table(support::Range block);
  void add_to_totals(support::Range records, bool alone);
  void flush_cache();

  const RecordLayout* layout_ = nullptr;
  CounterSetup setup_;
  unsigned thread_ = 0;
  unsigned threads_ = 1;
  Route route_ = Route::totals;
  std::optional<std::uint64_t> segment_;
  std::uint64_t unflushed_ = 0;
  bool cache_is_used_ = false;
  BlockLoops loops_{};
  PrivateTable counts_;
  SumTable sums_;
  CellCache cache_;
  std::tuple<SumCache<IntegerSum>, SumCache<PowerSums>, SumCache<Moments>> sum_caches_;
  Terms terms_;
  Indexer indexer_;
  Weigher weigher_;
  Counter samples_;
  alignas(64) std::array<std::byte, 16 << 10> gathered_{};
};

}  // namespace cohist::kernels::cpu
