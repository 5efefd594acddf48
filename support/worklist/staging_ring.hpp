// How GPU blocks get at pageable input, which they cannot read in place. A block that has claimed
// some items posts a request for them, a CPU thread copies them into a pinned buffer, and the block
// counts them there. Requests are numbered, and take the ring's buffers in turn.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "support/portable.hpp"
#include "support/worklist/chunk_list.hpp"

namespace cohist::support {

/// A view that each worker copies. Without buffers, the input is read in place.
struct StagingRing {
  // Twice the usual blocks, so that a block seldom waits for a free buffer. Smaller buffers cost
  // more requests, and larger ones leave more for the GPU to do once the CPU has finished.
  static constexpr std::size_t buffer_count = 64;
  static constexpr std::size_t buffer_bytes = 256 << 10;
  static constexpr std::size_t all_bytes = buffer_count * buffer_bytes;

  /// One for each buffer, in pinned memory. All zero bytes is a fresh one.
  struct alignas(128) Header {
    std::uint64_t step = 0;  ///< two steps for each request that the buffer has served
    Range items;
  };
  using Headers = std::array<Header, buffer_count>;

  /// The steps of one request that cross the link. Blocks tell each other when a buffer is free.
  enum Step : std::uint8_t { posted = 1, filled };

  [[nodiscard]] COHIST_PORTABLE bool has_reached(std::uint64_t request, Step step) const {
    return system_acquire(header(request).step) == 2 * (request / buffer_count) + step;
  }

  COHIST_PORTABLE void advance(std::uint64_t request, Step step) const {
    system_release(header(request).step, 2 * (request / buffer_count) + step);
  }

  [[nodiscard]] COHIST_PORTABLE Header& header(std::uint64_t request) const {
    return headers[request % buffer_count];
  }

  [[nodiscard]] COHIST_PORTABLE std::byte* buffer(std::uint64_t request) const {
    return buffers + request % buffer_count * buffer_bytes;
  }

  /// For CPU threads, which share the number of the `next` request. If that one is posted, this
  /// calls copy(items, buffer) and returns true.
  template <class Copy>
  bool serve(std::atomic<std::uint64_t>& next, const Copy& copy) const {
    for (std::uint64_t request = next; has_reached(request, posted);) {
      if (!next.compare_exchange_weak(request, request + 1)) continue;
      copy(header(request).items, buffer(request));
      advance(request, filled);
      return true;
    }
    return false;
  }

  Header* headers = nullptr;
  std::byte* buffers = nullptr;
  std::uint64_t buffer_items = 0;
};

}  // namespace cohist::support
