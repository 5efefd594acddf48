// Counts the background of an image, whose pixels are most of it and have nearly the same value.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/cpu/bit_planes.hpp"
#include "kernels/cpu/block_loops.hpp"

namespace cohist::kernels::cpu {

/// 256 neighbouring values that most of the recent 16-bit samples had. With AVX-512 the samples in
/// that range are counted as bytes, in bit planes, which is quicker than incrementing.
class HotRange {
 public:
  static constexpr int values = 256;
  static constexpr std::size_t batch_samples = BitPlanes::batch_bytes;

  /// `counters` has one for each of the binner's cells.
  void reset(const AnyBinner& binner, const BlockLoops& loops, std::uint32_t* counters);

  /// Whether count() should get the batch that begins here. If not, the caller counts one block.
  [[nodiscard]] bool takes(const std::byte* shorts) {
    if (blocks_to_wait_ == 0) return is_paying_ || move_to(shorts);
    --blocks_to_wait_;
    return false;
  }

  /// Counts the samples of a batch that are in the range, and returns the others.
  std::span<const std::uint16_t> count(const std::byte* shorts);

  /// Adds what has been counted to the counters.
  void drain();

 private:
  bool move_to(const std::byte* shorts);
  void back_off();

  const AnyBinner* binner_ = nullptr;
  const BlockLoops* loops_ = nullptr;
  std::uint32_t* counters_ = nullptr;
  std::uint16_t first_ = 0;      // the range wraps, as signed samples around zero do
  bool is_paying_ = false;       // whether it held enough of the last batch
  unsigned blocks_to_wait_ = 0;  // before the next try, after one that failed
  unsigned last_wait_ = 0;
  bool holds_counts_ = false;
  BitPlanes planes_;
  alignas(64) std::array<std::uint32_t, values> counts_{};
  alignas(64) std::array<std::byte, batch_samples> inside_{};
  alignas(64) std::array<std::uint16_t, batch_samples> outside_{};
};

}  // namespace cohist::kernels::cpu
