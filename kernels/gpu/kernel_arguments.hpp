// What the host passes to the kernels, and how it finds them. Plain C++.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/binners.hpp"
#include "kernels/key_scan.hpp"
#include "support/lease_book.hpp"

namespace cohist::kernels::gpu {

inline constexpr unsigned max_block_threads = 1024;

/// A thread has four 16-byte loads in flight, which is what it takes to keep the memory busy.
inline constexpr unsigned loads_in_flight = 4;
inline constexpr unsigned thread_batch_bytes = 16 * loads_in_flight;

/// The entries of a block's cache of hot cells.
inline constexpr unsigned hot_cells_log2 = 12;

/// Device memory for a run on the shared worklist. All zero bytes is fresh.
struct LeaseState {
  support::LeaseBook book;
  support::DeviceWord samples_counted;
};

struct CountArguments {
  const std::byte* samples = nullptr;
  bool swap_bytes = false;

  /// The blocks divide `count` samples among themselves, or claim as a `side` if `leases` is set.
  std::uint64_t count = 0;
  LeaseState* leases = nullptr;
  support::Side side{};

  std::uint64_t* totals = nullptr;  ///< in device memory: the cells and one to spare
  Cell cells = 0;
  std::uint32_t copies = 1;  ///< of a replicated table: a power of two up to 32
};

// Kernels for cudaLaunchKernel. These three take (Binner, CountArguments).
[[nodiscard]] const void* replicated_table_kernel(const AnyBinner& binner);
[[nodiscard]] const void* packed_table_kernel(const AnyBinner& binner);
[[nodiscard]] const void* global_table_kernel(const AnyBinner& binner);

/// Takes (KeyScan, const std::byte* samples, uint64_t count, KeyExtent* result).
[[nodiscard]] const void* extent_kernel(const AnyKeyScan& scan);

/// Takes (uint64_t* totals, uint64_t* destination, uint32_t cells), and leaves the totals zero.
/// It stores to pinned memory, or adds to the shared histogram with atomicAdd_system.
[[nodiscard]] const void* publish_kernel(bool to_shared_histogram);

}  // namespace cohist::kernels::gpu
