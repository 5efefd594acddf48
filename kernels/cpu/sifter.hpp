#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "kernels/cpu/cell_cache.hpp"
#include "kernels/cpu/indexer.hpp"

namespace cohist::kernels::cpu {

/// Adds values to the buckets of a sieve for one thread. Reused from run to run.
class Sifter {
 public:
  /// Where the thread adds.
  enum class Route : std::uint8_t {
    table,   ///< a private one
    cache,   ///< a SumCache before the totals
    totals,  ///< which no other thread adds to
  };

  struct Setup {
    const RecordLayout* layout = nullptr;  ///< null for contiguous samples
    std::size_t words = 0;
    Route route = Route::totals;
    InstructionSet instruction_set = InstructionSet::portable;
    Totals* totals = nullptr;
  };

  void start(const Setup& setup, unsigned thread);

  void add_records(support::Range records);
  void sift(const FewBrackets& sieve, const std::byte* samples, std::uint64_t count);

  /// Adds what is left to the totals.
  void finish();

 private:
  /// Calls loop(add), where add(cell, Bucket) follows the route.
  template <class Loop>
  void with_route(const Loop& loop);
  void add_buckets(std::span<const Cell> groups);
  template <class Bits>
  void sift_block(const FewBrackets& sieve, const std::byte* samples, std::size_t count);

  Setup setup_;
  unsigned thread_ = 0;
  std::vector<std::uint64_t> table_;
  SumCache<Bucket> cache_;
  Indexer indexer_;
  alignas(64) std::array<std::uint64_t, block_samples> keys_{};
  alignas(64) std::array<Cell, block_samples> cells_{};
  alignas(64) std::array<std::byte, block_samples * 8> swapped_{};
  alignas(64) std::array<std::byte, block_samples> hits_{};
};

}  // namespace cohist::kernels::cpu
