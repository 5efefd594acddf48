#pragma once

#include <cstddef>
#include <cstdint>

namespace cohist::kernels::cpu {

/// Asks for input before it is needed, because hardware prefetchers stop at a page's end. A core
/// has only some 16 misses in flight, so a loop asks for a little at each turn, never in a burst.
/// Asking for bytes past the input is harmless.
class Prefetcher {
 public:
  /// Starts `distance` bytes after `data`, and covers `bytes_per_sample` for each sample passed.
  Prefetcher(const std::byte* data, std::size_t distance, std::size_t bytes_per_sample)
      : next_(reinterpret_cast<std::uintptr_t>(data) + distance),
        bytes_per_8_samples_(8 * bytes_per_sample) {}

  [[nodiscard]] Prefetcher at_half_pace() const {
    Prefetcher slower = *this;
    slower.bytes_per_8_samples_ /= 2;
    return slower;
  }

  [[nodiscard]] Prefetcher after(std::size_t samples) const {
    Prefetcher later = *this;
    later.next_ += samples / 8 * bytes_per_8_samples_;
    return later;
  }

  [[gnu::always_inline]] void pass(std::size_t samples) {
    const std::uintptr_t end = after(samples).next_;
    do {
      fetch(next_);
      next_ += 64;
    } while (next_ < end);
    next_ = end;
  }

  /// For a pace of up to 8 bytes a sample.
  [[gnu::always_inline]] void pass_eight() {
    fetch(next_);
    next_ += bytes_per_8_samples_;
  }

 private:
  [[gnu::always_inline]] static void fetch(std::uintptr_t address) {
    constexpr int into_l2 = 2;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): pointer arithmetic may not leave the input
    __builtin_prefetch(reinterpret_cast<const void*>(address), 0, into_l2);
  }

  std::uintptr_t next_;
  std::size_t bytes_per_8_samples_;
};

/// Takes the line from any other core at once. Without flags for the whole file, the builtin would
/// only share it, and each store would then wait in turn.
[[gnu::always_inline]] inline void prefetch_to_write(const void* address) {
#ifdef __x86_64__
  asm volatile("prefetchw (%0)" : : "r"(address));
#else
  __builtin_prefetch(address, 1);
#endif
}

inline constexpr std::size_t page_bytes = 4096;

}  // namespace cohist::kernels::cpu
