#pragma once

#include <cstdint>
#include <functional>
#include <span>

namespace cohist::kernels {

/// A GPU block sorts this many keys at once in shared memory, so no row on the GPU is longer.
inline constexpr std::uint32_t max_sorted_keys = 4096;

/// The ranks to select from each short row. A row's totals are the values that no mask takes out,
/// the NaNs among those, and then the key at each rank.
struct RowRanks {
  static constexpr unsigned leading_words = 2;

  std::uint32_t count = 0;
  bool skips_nan = false;

  /// Fills in the ranks for a row of so many values, which is at least one.
  std::function<void(std::uint64_t values, std::span<std::uint32_t> ranks)> find;

  [[nodiscard]] std::uint32_t row_words() const { return leading_words + count; }
};

}  // namespace cohist::kernels
