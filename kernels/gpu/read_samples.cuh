// How a block reads its samples: in 16-byte vectors wherever they are aligned.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/gpu/kernel_arguments.hpp"
#include "kernels/keys.hpp"

namespace cohist::kernels::gpu {

inline constexpr unsigned line_bytes = 128;

template <class Bits>
struct Vector {
  static constexpr unsigned size = 16 / sizeof(Bits);

  [[nodiscard]] __device__ Bits operator[](unsigned index) const {
    if constexpr (sizeof(Bits) == 8) {
      return Bits{words[2 * index + 1]} << 32 | words[2 * index];
    } else {
      constexpr unsigned per_word = 4 / sizeof(Bits);
      return static_cast<Bits>(words[index / per_word] >> (index % per_word * 8 * sizeof(Bits)));
    }
  }

  [[nodiscard]] __device__ Vector byte_swapped() const {
    Vector swapped;
#pragma unroll
    for (unsigned word = 0; word < 4; ++word) {
      swapped.words[word] = __byte_perm(words[sizeof(Bits) == 8 ? word ^ 1 : word], 0,
                                        sizeof(Bits) == 2 ? 0x2301 : 0x0123);
    }
    return swapped;
  }

  std::uint32_t words[4];
};

/// Those who read some samples together: a block, or the whole grid.
struct Readers {
  std::uint32_t block;
  std::uint32_t blocks;

  __device__ static Readers one_block() { return {0, 1}; }
  __device__ static Readers grid() { return {blockIdx.x, gridDim.x}; }
};

/// The most that read_samples takes, which keeps its indices and any counter within 32 bits.
inline constexpr std::uint32_t max_samples_at_once = 1U << 31;

/// Has those threads call reader.see(Bits) or reader.see(Vector<Bits>), so that each sample is seen
/// once, in native byte order.
template <class Bits, class Reader>
__device__ void read_samples(const std::byte* samples, std::uint32_t count, bool swap_bytes,
                             Readers readers, Reader& reader) {
  // Vectors start on a cache line, since a warp that straddles two costs extra packets on the link.
  const auto address = static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(samples));
  const std::uint32_t to_line = (0U - address) % line_bytes / sizeof(Bits);
  const std::uint32_t head = address % sizeof(Bits) == 0 ? min(count, to_line) : count;
  const std::uint32_t vectors = (count - head) / Vector<Bits>::size;
  const auto* const body = reinterpret_cast<const uint4*>(samples + head * sizeof(Bits));

  uint4 next[loads_in_flight] = {};
  const auto load_batch = [&](std::uint32_t first) {
#pragma unroll
    for (unsigned turn = 0; turn < loads_in_flight; ++turn) {
      if (first + turn * blockDim.x < vectors)
        next[turn] = __ldcs(body + first + turn * blockDim.x);
    }
  };
  const std::uint32_t tile = loads_in_flight * blockDim.x;
  std::uint32_t first = readers.block * tile + threadIdx.x;
  load_batch(first);
  for (; first < vectors; first += readers.blocks * tile) {
    Vector<Bits> batch[loads_in_flight];
#pragma unroll
    for (unsigned turn = 0; turn < loads_in_flight; ++turn) {
      batch[turn] = {{next[turn].x, next[turn].y, next[turn].z, next[turn].w}};
    }
    load_batch(first + readers.blocks * tile);  // in flight while this batch is binned
    if (sizeof(Bits) > 1 && swap_bytes) {
#pragma unroll
      for (Vector<Bits>& vector : batch) vector = vector.byte_swapped();
    }
#pragma unroll
    for (unsigned turn = 0; turn < loads_in_flight; ++turn) {
      if (first + turn * blockDim.x < vectors) reader.see(batch[turn]);
    }
  }

  const std::uint32_t in_body = vectors * Vector<Bits>::size;
#pragma unroll 1
  for (std::uint32_t loose = readers.block * blockDim.x + threadIdx.x; loose < count - in_body;
       loose += readers.blocks * blockDim.x) {
    const Bits bits = load<Bits>(samples, loose < head ? loose : loose + in_body);
    reader.see(swap_bytes ? byte_swapped(bits) : bits);
  }
}

}  // namespace cohist::kernels::gpu
