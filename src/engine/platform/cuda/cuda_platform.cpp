#include <atomic>
#include <fstream>
#include <mutex>
#include <string>

#include "src/engine/platform/cuda/cuda_gpu.hpp"
#include "src/engine/platform/no_gpu_platform.hpp"
#include "support/cuda/driver.hpp"
#include "support/cuda/owners.hpp"
#include "support/fork.hpp"

namespace cohist::engine {
namespace {

using support::Allocation;
using support::check;

std::string describe_driver() {
  int cuda = 0;
  check(cudaDriverGetVersion(&cuda), "describe the driver");
  std::string release;
  std::ifstream("/sys/module/nvidia/version") >> release;
  return release + (release.empty() ? "CUDA " : ", CUDA ") + std::to_string(cuda / 1000) + "." +
         std::to_string(cuda % 1000 / 10);
}

GpuInfo describe(int device) {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, device), "describe the GPU");
  return {device,
          properties.name,
          properties.major * 10 + properties.minor,
          properties.multiProcessorCount,
          properties.totalGlobalMem,
          support::device_attribute(cudaDevAttrConcurrentManagedAccess, device) != 0,
          support::device_attribute(cudaDevAttrHostNativeAtomicSupported, device) != 0,
          describe_driver()};
}

class CudaPlatform final : public Platform {
 public:
  InputLocation locate(const void* data, std::size_t bytes) override {
    if (bytes == 0) return {};
    std::unique_lock lock(support::fork_mutex());  // looking for the driver takes the loader's lock
    const Allocation allocation = support::allocation_at(data);
    if (allocation.kind == Allocation::Kind::managed) {
      lock.unlock();
      wait_for_default_stream(allocation.device);
      return {.managed = true};
    }
    if (allocation.kind == Allocation::Kind::device) {
      if (!covers(allocation, data, bytes)) {
        throw InvalidArgument("the samples run past the end of their device memory");
      }
      return {Memory::device, allocation.device};
    }
    // CPU threads can read any other memory, and stage it for the GPU.
    if (allocation.kind != Allocation::Kind::pinned || allocation.bytes_after < bytes) return {};
    return {Memory::pinned, allocation.device};
  }

  std::vector<GpuInfo> gpus() override {
    mark_used();
    std::vector<GpuInfo> all(static_cast<std::size_t>(support::count_devices()));
    for (int device = 0; GpuInfo & info : all) info = describe(device++);
    return all;
  }

  bool is_started(int device) override {
    const std::lock_guard lock(support::fork_mutex());
    return support::has_context(device);
  }

  std::unique_ptr<Gpu> open(int device) override {
    mark_used();
    support::count_devices();
    const support::DeviceScope scope(device);
    return open_cuda_gpu(describe(device));
  }

  Pin pin(Bytes memory, int device) override {
    mark_used();
    const support::DeviceScope scope(device);
    void* const start = const_cast<std::byte*>(memory.data());
    return {support::register_pages(start, memory.size()).release(), [this, device](void* pinned) {
              if (is_inherited()) return;
              const support::DeviceScope releasing(device, std::nothrow);
              cudaHostUnregister(pinned);
            }};
  }

  Scratch allocate(std::size_t bytes, int device) override {
    const support::DeviceScope scope(device);
    void* data = nullptr;
    check(cudaMalloc(&data, bytes), "allocate device memory");
    return {static_cast<std::byte*>(data), [this, device](std::byte* own) {
              if (is_inherited()) return;
              const support::DeviceScope releasing(device, std::nothrow);
              cudaFree(own);
            }};
  }

  void copy(Bytes from, std::byte* to, int device) override {
    const support::DeviceScope scope(device);
    check(cudaMemcpy(to, from.data(), from.size(), cudaMemcpyHostToDevice), "copy a result");
    check(cudaStreamSynchronize(nullptr), "copy a result");
  }

  /// Whether a process that this one was forked from had called CUDA.
  [[nodiscard]] bool is_inherited() const { return used_after_forks_ < support::forks(); }

 private:
  void mark_used() { used_after_forks_ = support::forks(); }

  /// CPU threads are about to read what a kernel may be writing.
  void wait_for_default_stream(int device) {
    mark_used();
    const support::DeviceScope scope(device);
    check(cudaStreamSynchronize(nullptr), "wait for the input");
  }

  /// Virtual memory lets one array lie in several adjacent allocations.
  static bool covers(Allocation allocation, const void* data, std::size_t bytes) {
    for (std::size_t covered = allocation.bytes_after; covered < bytes;
         covered += allocation.bytes_after) {
      allocation = support::allocation_at(static_cast<const std::byte*>(data) + covered);
      if (allocation.kind != Allocation::Kind::device) return false;
    }
    return true;
  }

  std::atomic<unsigned> used_after_forks_ = ~0U;
};

}  // namespace

Platform& system_platform() {
  static CudaPlatform& cuda = *new CudaPlatform;  // never destroyed: a thread may outlast main
  static NoGpuPlatform inherited("this process was forked from one that used CUDA");
  if (cuda.is_inherited()) return inherited;
  return cuda;
}

}  // namespace cohist::engine
