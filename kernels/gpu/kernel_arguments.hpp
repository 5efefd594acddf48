// What the host passes to the kernels, and how it finds them. Plain C++.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/binners.hpp"
#include "kernels/key_scan.hpp"
#include "kernels/record_layout.hpp"
#include "kernels/rows.hpp"
#include "support/limits.hpp"
#include "support/worklist/block_worker.hpp"

namespace cohist::kernels::gpu {

using support::max_block_threads;
inline constexpr unsigned warp_threads = 32;

/// A thread has four 16-byte loads in flight, which is what it takes to keep the memory busy.
inline constexpr unsigned loads_in_flight = 4;
inline constexpr unsigned thread_batch_bytes = 16 * loads_in_flight;

/// The entries of a block's cache of hot cells.
inline constexpr unsigned hot_cells_log2 = 12;

/// What each term of an exact sum needs of the layout. As an argument, it takes no load.
struct SumTerms {
  // A float's *size* is its leading 32 bits without the sign. These give a double's exponent.
  static constexpr unsigned size_shift(bool is_wide) { return is_wide ? 21 : 24; }
  static constexpr std::uint32_t exponent_offset(bool is_wide) { return is_wide ? 0 : 1023 - 127; }

  Window window;
  SortKeys keys;
  SampleType type{};
  std::uint32_t least_size = 1;  ///< of the normal numbers within the window, if it has the zeros
  std::uint32_t beyond_size = 0;
  std::uint64_t* flags = nullptr;
};

struct TableTerms {
  std::uint64_t* totals = nullptr;  ///< in device memory: the cells and one to spare
  Cell cells = 0;
  std::uint32_t copies = 1;  ///< one a warp, or if replicated, 1, 2, 4 to 32
  Cell window = 0;           ///< the cells that a packed table also has 32-bit counters for

  /// If not 0, the binner's thresholds, for which shared memory has room from this word on.
  Cell thresholds = 0;
  std::uint32_t thresholds_word = 0;

  SumTerms sums{};
};

struct KernelArguments {
  const std::byte* samples = nullptr;
  bool swap_bytes = false;

  /// The blocks divide `count` samples among themselves, unless `claiming.grid` is set.
  std::uint64_t count = 0;
  support::BlockSetup claiming{};

  support::KernelTimes* times = nullptr;  ///< in pinned memory
  TableTerms table{};
};

/// Where a kernel finds its records.
struct RecordSource {
  const RecordLayout* layout = nullptr;  ///< in device memory
  std::uint64_t first = 0;               ///< the number of the first record
  const std::byte* buffer = nullptr;     ///< if set, they were staged there
};

/// The column whose extent is wanted. Contiguous samples have no `source`.
template <class Bits>
struct ColumnScan {
  KeyScan<Bits> scan;
  RecordSource source;
  unsigned index;
};

/// Aligned samples that lie side by side, in rows of one length.
template <class Binner>
struct ShortRows {
  Binner binner;
  const Cell* slot_of_cell;
  const std::byte* samples;
  std::uint32_t length;
  std::uint64_t first;  ///< the number of the launch's first sample
};

/// Its pointers are to device memory.
struct RowTask {
  RowQuantiles wanted;
  const RecordLayout* layout = nullptr;
  support::Range rows{};            ///< of this launch
  std::uint32_t sorted_length = 0;  ///< rows up to this power of two are sorted
  std::uint32_t value_bytes = 0;
  std::uint32_t masks = 0;
  bool is_awkward = false;  ///< a row has several dimensions, or its values need more than a load
};

/// A thread that sorts holds either so many keys, or as many as take so many bytes.
inline constexpr unsigned least_sorted_keys = 8;
inline constexpr unsigned most_sorted_bytes = 128;
inline constexpr unsigned least_row_threads = 256;

/// The records of a weighted row that a thread reads at a time.
inline constexpr unsigned weighted_thread_records = 4;

/// A block keeps the first keys of so many in shared memory.
inline constexpr Cell most_shared_brackets = 2048;

/// The shared memory for each thread of a sift kernel.
inline constexpr std::size_t sift_queue_bytes = 48;

/// For each slot of a sift kernel's BucketCache.
constexpr std::size_t bucket_slot_bytes(std::size_t sample_bytes) {
  return 2 * sizeof(Cell) + 2 * sample_bytes;
}

/// The 32-bit limbs of a Sum in shared memory, which hold up to 2^30 terms.
struct LimbShape {
  unsigned keys;  ///< the least, the greatest, and their count
  unsigned sum;
  unsigned squares;

  [[nodiscard]] constexpr unsigned all() const { return keys + sum + squares; }
};

constexpr LimbShape limb_shape_of(Summing summing, bool is_wide) {
  LimbShape shape = is_wide ? LimbShape{5, 4, 7} : LimbShape{3, 3, 5};
  if (summing == Summing::integers || summing == Summing::powers) shape.keys = 0;
  if (summing == Summing::integers || summing == Summing::buckets) shape.squares = 0;
  if (summing == Summing::buckets) shape.sum = 0;
  return shape;
}

/// Where a block adds. `totals` is no table at all.
enum class TableKind : std::uint8_t { replicated, packed, hot_cell, totals };

// Kernels for cudaLaunchKernel. These six take (Binner, KernelArguments).
[[nodiscard]] const void* replicated_table_kernel(const AnyBinner& binner);
[[nodiscard]] const void* packed_table_kernel(const AnyBinner& binner);
[[nodiscard]] const void* hot_cell_table_kernel(const AnyBinner& binner);
[[nodiscard]] const void* no_table_kernel(const AnyBinner& binner);
[[nodiscard]] const void* block_table_kernel(const AnyBinner& binner);
[[nodiscard]] const void* warp_tables_kernel(const AnyBinner& binner);

// These six take (RecordSource, KernelArguments). Sums are replicated or go to the totals.
[[nodiscard]] const void* record_counts_kernel(TableKind table);
[[nodiscard]] const void* record_sums_kernel(TableKind table, Summing summing, bool is_wide);
[[nodiscard]] const void* record_buckets_kernel(TableKind table, bool is_wide);
[[nodiscard]] const void* record_gather_kernel(bool is_wide);
[[nodiscard]] const void* record_weighted_kernel(TableKind table);
[[nodiscard]] const void* record_keys_kernel();

/// Takes (ShortRows, KernelArguments), and whole warps that do not claim.
[[nodiscard]] const void* short_rows_kernel(const AnyBinner& binner);

/// Takes (FewBrackets, KernelArguments).
[[nodiscard]] const void* sift_kernel(const FewBrackets& sieve);

// These three take (RowTask, KernelArguments), and blocks that do not claim.
[[nodiscard]] const void* sort_rows_kernel(bool is_wide, unsigned thread_keys);
[[nodiscard]] const void* select_rows_kernel(bool is_wide, unsigned block_threads);
[[nodiscard]] const void* weighted_rows_kernel(bool is_wide);

/// Takes (ColumnScan, KernelArguments), and blocks that do not claim.
[[nodiscard]] const void* extent_kernel(const AnyKeyScan& scan, bool in_records);

/// Takes (uint64_t* totals, uint64_t* destination, uint32_t words, KernelTimes*), and leaves the
/// totals zero. It stores to pinned memory, or adds to the shared histogram.
[[nodiscard]] const void* publish_kernel(bool to_shared_histogram, Summing summing);

/// Takes (uint64_t* totals, uint64_t* bins, uint32_t words, Cell row_bins, KernelTimes*), and
/// leaves the totals zero.
[[nodiscard]] const void* move_bins_kernel();

}  // namespace cohist::kernels::gpu
