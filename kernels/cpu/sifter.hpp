#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "kernels/cpu/cell_cache.hpp"
#include "kernels/cpu/value_reader.hpp"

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
    std::uint64_t* kept_count = nullptr;
  };

  void start(const Setup& setup, unsigned thread);

  void add_records(support::Range records);
  void sift(const FewBrackets& sieve, const std::byte* samples, std::uint64_t count);

  /// Adds what is left to the totals.
  void finish();

 private:
  static constexpr std::size_t kept_at_once = 1024;

  /// Calls loop(add), where add(cell, Bucket) follows the route.
  template <class Loop>
  void with_route(const Loop& loop);
  template <class Bits>
  void sift_as(const FewBrackets& sieve, const std::byte* samples, std::uint64_t count);
  template <class Bits>
  void add_kept(const FewBrackets& sieve, std::span<const Bits> kept);

  Setup setup_;
  unsigned thread_ = 0;
  std::vector<std::uint64_t> table_;
  SumCache<Bucket> cache_;
  ValueReader reader_;
  alignas(64) std::array<std::byte, (kept_at_once + block_samples + 64) * 8> kept_{};
  alignas(64) std::array<Cell, kept_at_once + block_samples> cells_{};
  alignas(64) std::array<std::byte, block_samples * 8> swapped_{};
  alignas(64) Hits hits_{};
};

}  // namespace cohist::kernels::cpu
