// What code needs to run both on the host and in a kernel.
#pragma once

#include <atomic>
#include <cstdint>

#ifdef __CUDACC__
#include <cuda/atomic>
#define COHIST_PORTABLE __host__ __device__ __forceinline__
#define COHIST_PORTABLE_CALL __host__ __device__ __noinline__ inline
#else
#define COHIST_PORTABLE [[gnu::always_inline]] inline
#define COHIST_PORTABLE_CALL inline
#endif

// Before a loop that waits, or seldom turns. Every kernel has its own copy of those, and unrolled
// they were most of the GPU code.
#ifdef __CUDA_ARCH__
#define COHIST_NO_UNROLL _Pragma("unroll 1")
#else
#define COHIST_NO_UNROLL
#endif

namespace cohist::support {

// By value, unlike std::min and std::max, which lets loops vectorise.
template <class T>
COHIST_PORTABLE constexpr T lesser(T a, T b) {
  return a < b ? a : b;
}

template <class T>
COHIST_PORTABLE constexpr T greater(T a, T b) {
  return a > b ? a : b;
}

template <class T>
COHIST_PORTABLE constexpr T divide_up(T dividend, T divisor) {
  return dividend / divisor + (dividend % divisor != 0 ? 1 : 0);
}

/// Atomic between CPU threads and GPU blocks, on a word in managed memory.
COHIST_PORTABLE std::uint64_t system_fetch_add(std::uint64_t& word, std::uint64_t amount) {
#ifdef __CUDA_ARCH__
  return atomicAdd_system(reinterpret_cast<unsigned long long*>(&word), amount);
#else
  return std::atomic_ref(word).fetch_add(amount);
#endif
}

#ifdef __CUDA_ARCH__
using SystemRef = cuda::atomic_ref<std::uint64_t, cuda::thread_scope_system>;
using SideRef = cuda::atomic_ref<std::uint64_t, cuda::thread_scope_device>;
using Order = cuda::memory_order;
#else
using SystemRef = std::atomic_ref<std::uint64_t>;
using SideRef = std::atomic_ref<std::uint64_t>;
using Order = std::memory_order;
#endif

// Loads and stores of a word that both sides see. In pinned memory they cost no page fault.

COHIST_PORTABLE std::uint64_t system_load(std::uint64_t& word) {
  return SystemRef(word).load(Order::relaxed);
}

COHIST_PORTABLE void system_store(std::uint64_t& word, std::uint64_t value) {
  SystemRef(word).store(value, Order::relaxed);
}

COHIST_PORTABLE std::uint64_t system_acquire(std::uint64_t& word) {
  return SystemRef(word).load(Order::acquire);
}

COHIST_PORTABLE void system_release(std::uint64_t& word, std::uint64_t value) {
  SystemRef(word).store(value, Order::release);
}

/// A word that the workers of one side share: the blocks of a GPU, or CPU threads.
class SideAtomic {
 public:
  [[nodiscard]] COHIST_PORTABLE std::uint64_t load() { return SideRef(word_).load(Order::acquire); }
  COHIST_PORTABLE void store(std::uint64_t value) { SideRef(word_).store(value, Order::release); }

  // These two order nothing.
  [[nodiscard]] COHIST_PORTABLE std::uint64_t peek() { return SideRef(word_).load(Order::relaxed); }
  COHIST_PORTABLE void set(std::uint64_t value) { SideRef(word_).store(value, Order::relaxed); }

  /// Stores `value` if the word holds `old`, and says whether it did.
  COHIST_PORTABLE bool replace(std::uint64_t old, std::uint64_t value) {
    return SideRef(word_).compare_exchange_strong(old, value, Order::acquire, Order::relaxed);
  }
  COHIST_PORTABLE std::uint64_t fetch_add(std::uint64_t amount) {
    return SideRef(word_).fetch_add(amount, Order::relaxed);
  }

  /// Adds 1 and returns the sum. The caller then sees all that earlier arrivals wrote.
  COHIST_PORTABLE std::uint64_t arrive() { return SideRef(word_).fetch_add(1, Order::acq_rel) + 1; }

 private:
  std::uint64_t word_ = 0;
};

}  // namespace cohist::support
