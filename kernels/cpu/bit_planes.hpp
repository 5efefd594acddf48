// Counts bytes without incrementing anything, with AVX-512. The idea is Harold Aptroot's.
//
// Bytes are split into four queues by their top two bits. The low six bits of each become a 64-bit
// word with one bit set, and carry-save adders sum those words bit by bit, 512 counters at a time.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/cpu/prefetch.hpp"

namespace cohist::kernels::cpu {

class BitPlanes {
 public:
  /// Adds some of a batch of bytes to the 256 `counts`, and holds the rest back until drain().
  /// Each byte passes `ahead` twice.
  void count(const std::byte* bytes, std::size_t size, std::uint32_t* counts, Prefetcher ahead);
  void drain(std::uint32_t* counts);

  static constexpr std::size_t batch_bytes = 4096;  ///< split at a time
  static constexpr std::size_t group_bytes = 256;   ///< summed at a time

  struct alignas(64) Queue {
    /// Bit b of word w in plane p stands for 2^p bytes whose low six bits are b.
    std::array<std::array<std::uint64_t, 8>, 5> planes{};
    /// Whole vectors are stored and loaded, so there is room beyond the most that it holds.
    std::array<std::byte, batch_bytes + 2 * group_bytes + 64> bytes{};
    std::size_t size = 0;
  };

 private:
  std::array<Queue, 4> queues_;
};

}  // namespace cohist::kernels::cpu
