// What code needs to run both on the host and in a kernel.
#pragma once

#include <atomic>
#include <cstdint>
#include <thread>

#ifdef __CUDACC__
#include <cuda/atomic>
#define COHIST_PORTABLE __host__ __device__ __forceinline__
#else
#define COHIST_PORTABLE [[gnu::always_inline]] inline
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
  return std::atomic_ref(word).fetch_add(amount, std::memory_order_relaxed);
#endif
}

COHIST_PORTABLE std::uint64_t system_load(std::uint64_t& word) {
#ifdef __CUDA_ARCH__
  return cuda::atomic_ref<std::uint64_t, cuda::thread_scope_system>(word).load(
      cuda::memory_order_relaxed);
#else
  return std::atomic_ref(word).load(std::memory_order_relaxed);
#endif
}

COHIST_PORTABLE void system_store(std::uint64_t& word, std::uint64_t value) {
#ifdef __CUDA_ARCH__
  cuda::atomic_ref<std::uint64_t, cuda::thread_scope_system>(word).store(
      value, cuda::memory_order_relaxed);
#else
  std::atomic_ref(word).store(value, std::memory_order_relaxed);
#endif
}

/// A word that the workers of one side share: the blocks of a GPU, or CPU threads.
class DeviceWord {
#ifdef __CUDA_ARCH__
  using Ref = cuda::atomic_ref<std::uint64_t, cuda::thread_scope_device>;
  using Order = cuda::memory_order;
#else
  using Ref = std::atomic_ref<std::uint64_t>;
  using Order = std::memory_order;
#endif

 public:
  [[nodiscard]] COHIST_PORTABLE std::uint64_t load() {
    return Ref(word_).load(Order::acquire);
  }
  COHIST_PORTABLE void store(std::uint64_t value) {
    Ref(word_).store(value, Order::release);
  }
  COHIST_PORTABLE std::uint64_t exchange(std::uint64_t value) {
    return Ref(word_).exchange(value, Order::acq_rel);
  }
  COHIST_PORTABLE std::uint64_t fetch_add(std::uint64_t amount) {
    return Ref(word_).fetch_add(amount, Order::relaxed);
  }

 private:
  std::uint64_t word_ = 0;
};

/// Gives way for about a microsecond.
COHIST_PORTABLE void nap() {
#ifdef __CUDA_ARCH__
  __nanosleep(1000);
#else
  std::this_thread::yield();
#endif
}

}  // namespace cohist::support
