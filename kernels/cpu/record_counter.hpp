#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <tuple>

#include "kernels/cpu/counter.hpp"
#include "kernels/cpu/indexer.hpp"
#include "kernels/cpu/sum_table.hpp"

namespace cohist::kernels::cpu {

/// A histogram's own words, one for each cell.
struct SlotsToAddTo {
  std::uint64_t* words;
  std::size_t squares_offset;  ///< 0 if it keeps none
  SampleType integer_type;
};

/// Counts records for one thread. Reused from run to run.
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

  /// Adds all the records straight to a histogram, which spares a pass over its bins. Returns
  /// false, and changes nothing, if an integer sum overflows on the way.
  bool count_few(const RecordLayout& layout, InstructionSet set, const SlotsToAddTo& slots);

 private:
  /// Calls visit(cell, the words of some weights, the place of its own) for each record that no
  /// mask takes out.
  template <class Visit>
  void for_each_record(const Visit& visit);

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
  template <class AmountOf>
  void add_to_totals(std::span<const Cell> cells, bool alone, const AmountOf& amount_of);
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
  std::tuple<CellCache<std::uint32_t>, CellCache<IntegerSum>, CellCache<RealSum>> caches_;
  Indexer indexer_;
  Counter samples_;
  alignas(64) std::array<std::byte, 16 << 10> gathered_{};
};

}  // namespace cohist::kernels::cpu
