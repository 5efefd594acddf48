// Owners of CUDA resources, and the check on every CUDA call.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <memory>
#include <string>
#include <type_traits>

#include "cohist/error.hpp"
#include "support/pages.hpp"

namespace cohist::support {

/// `action` completes "CUDA failed to ...".
inline void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // or the application's next check would find it too
  throw DeviceError(std::string("CUDA failed to ") + action + ": " + cudaGetErrorString(status));
}

/// Throws a DeviceError that says why, if there are none.
inline int count_devices() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  cudaGetLastError();
  if (status == cudaErrorInsufficientDriver) {  // also the answer when there is no driver at all
    throw DeviceError("no NVIDIA driver for CUDA " + std::to_string(CUDART_VERSION / 1000) +
                      " is installed");
  }
  check(status, "find a GPU");
  return count;
}

inline int device_attribute(cudaDeviceAttr name, int device) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, name, device), "describe the GPU");
  return value;
}

/// Whether a stream or event query found the work complete.
inline bool is_complete(cudaError_t status) {
  if (status == cudaErrorNotReady) return false;
  check(status, "run a kernel");
  return true;
}

template <auto release>
struct Releaser {
  template <class Handle>
  void operator()(Handle handle) const {
    release(handle);
  }
};

using Stream = std::unique_ptr<std::remove_pointer_t<cudaStream_t>, Releaser<cudaStreamDestroy>>;
using Event = std::unique_ptr<std::remove_pointer_t<cudaEvent_t>, Releaser<cudaEventDestroy>>;
using Registration = std::unique_ptr<void, Releaser<cudaHostUnregister>>;

[[nodiscard]] inline Stream make_stream(unsigned flags = cudaStreamDefault) {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, flags), "create a stream");
  return Stream(stream);
}

[[nodiscard]] inline Event make_event(unsigned flags = cudaEventDisableTiming) {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, flags), "create an event");
  return Event(event);
}

[[nodiscard]] inline Registration register_pages(void* data, std::size_t bytes) {
  check(cudaHostRegister(data, bytes, cudaHostRegisterPortable | cudaHostRegisterMapped),
        "pin host memory");
  return Registration(data);
}

/// Where kernels on the current device see pinned host memory.
template <class T>
[[nodiscard]] T* device_view(T* pinned) {
  void* view = nullptr;
  check(cudaHostGetDevicePointer(&view, const_cast<std::remove_const_t<T>*>(pinned), 0),
        "map pinned memory");
  return static_cast<T*>(view);
}

/// Pinned memory in huge pages, which CPU threads fill faster than cudaHostAlloc's.
class PinnedPages {
 public:
  /// Loses its contents if it has to grow.
  void reserve(std::size_t bytes) {
    if (view_ != nullptr && bytes <= pages_.size()) return;
    view_ = nullptr;
    registration_.reset();
    pages_ = Pages::for_pinning(bytes);
    registration_ = register_pages(pages_.data(), bytes);
    view_ = support::device_view(pages_.data());
  }

  [[nodiscard]] std::byte* data() const { return pages_.data(); }
  [[nodiscard]] std::byte* device_view() const { return view_; }

 private:
  Pages pages_;
  Registration registration_;
  std::byte* view_ = nullptr;
};

enum class Space : std::uint8_t { device, pinned, managed };

/// Memory that can grow, losing its contents when it does.
template <Space space>
class CudaBuffer {
 public:
  /// Returns whether it had to allocate.
  bool reserve(std::size_t bytes) {
    if (bytes <= size_) return false;
    release();
    void* data = nullptr;
    if constexpr (space == Space::device) {
      check(cudaMalloc(&data, bytes), "allocate device memory");
    } else if constexpr (space == Space::pinned) {
      check(cudaHostAlloc(&data, bytes, cudaHostAllocMapped), "allocate pinned memory");
    } else {
      check(cudaMallocManaged(&data, bytes, cudaMemAttachGlobal), "allocate managed memory");
    }
    data_.reset(data);
    size_ = bytes;
    return true;
  }

  void release() {
    data_.reset();
    size_ = 0;
  }

  template <class T = std::byte>
  [[nodiscard]] T* data() const {
    return static_cast<T*>(data_.get());
  }
  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  std::unique_ptr<void, Releaser<space == Space::pinned ? &cudaFreeHost : &cudaFree>> data_;
  std::size_t size_ = 0;
};

/// Keeps managed memory on the host, where `device` reaches it across the link.
inline void advise_staying_on_host(void* managed, std::size_t bytes, int device) {
#if CUDART_VERSION >= 13000
  const cudaMemLocation host{cudaMemLocationTypeHost, 0};
  const cudaMemLocation gpu{cudaMemLocationTypeDevice, device};
#else
  const int host = cudaCpuDeviceId;
  const int gpu = device;
#endif
  check(cudaMemAdvise(managed, bytes, cudaMemAdviseSetPreferredLocation, host),
        "keep managed memory on the host");
  check(cudaMemAdvise(managed, bytes, cudaMemAdviseSetAccessedBy, gpu), "map managed memory");
}

}  // namespace cohist::support
