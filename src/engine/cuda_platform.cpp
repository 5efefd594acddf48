#include <algorithm>
#include <fstream>
#include <list>
#include <mutex>
#include <string>

#include "src/engine/cuda_gpu.hpp"
#include "src/engine/platform.hpp"
#include "support/cuda_driver.hpp"
#include "support/cuda_owners.hpp"

namespace cohist::engine {
namespace {

using support::Allocation;
using support::check;

int attribute(cudaDeviceAttr name, int device) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, name, device), "describe the GPU");
  return value;
}

int count_devices() {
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
          attribute(cudaDevAttrConcurrentManagedAccess, device) != 0,
          attribute(cudaDevAttrHostNativeAtomicSupported, device) != 0,
          describe_driver()};
}

support::Registration register_input(void* data, std::size_t bytes) {
  try {
    // Pinning a file's pages for writing would copy them, if it is allowed at all.
    return support::register_pages(data, bytes, cudaHostRegisterReadOnly);
  } catch (const DeviceError&) {
    return support::register_pages(data, bytes);
  }
}

class CudaPlatform final : public Platform {
 public:
  Location locate(const void* data, std::size_t bytes) override {
    if (bytes == 0) return {};
    const std::lock_guard lock(mutex_);
    const Allocation allocation = support::allocation_at(data);
    if (allocation.kind == Allocation::Kind::device) {
      if (!covers(allocation, data, bytes)) {
        throw InvalidArgument("the samples run past the end of their device memory");
      }
      return {Memory::device, allocation.device};
    }
    // CPU threads can read any other memory, and stage it for the GPU.
    if (allocation.kind != Allocation::Kind::pinned || allocation.bytes_after < bytes ||
        is_borrowed(range_of(data, bytes))) {
      return {};
    }
    return {Memory::pinned, allocation.device};
  }

  std::vector<GpuInfo> gpus() override {
    std::vector<GpuInfo> all(static_cast<std::size_t>(count_devices()));
    for (int device = 0; GpuInfo & info : all) info = describe(device++);
    return all;
  }

  bool is_started(int device) override { return support::has_context(device); }

  std::unique_ptr<Gpu> open(int device) override {
    count_devices();
    const support::DeviceScope scope(device);
    return open_cuda_gpu(describe(device));
  }

  Pin pin(const void* data, std::size_t bytes, int device, PinFor use) override {
    const support::DeviceScope scope(device);
    void* const start = const_cast<void*>(data);
    if (use == PinFor::keeps) {
      return {support::register_pages(start, bytes).release(),
              [device](void* pinned) { unpin(pinned, device); }};
    }
    const auto entry = borrow(range_of(data, bytes));
    // Made first, so that the entry goes if the driver refuses.
    const Pin borrowed(nullptr, [this, entry](void*) {
      const std::lock_guard lock(mutex_);
      borrowed_.erase(entry);
    });
    return {register_input(start, bytes).release(),
            [device, borrowed](void* pinned) { unpin(pinned, device); }};
  }

 private:
  static support::Range range_of(const void* data, std::size_t bytes) {
    const auto begin = reinterpret_cast<std::uintptr_t>(data);
    return {begin, begin + bytes};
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

  static void unpin(void* pinned, int device) noexcept {
    const support::DeviceScope scope(device, std::nothrow);
    const support::Registration released(pinned);
  }

  [[nodiscard]] bool is_borrowed(support::Range range) const {
    constexpr std::uint64_t page = 65536;  // pins cover whole pages, and none are larger
    return std::ranges::any_of(borrowed_, [&](support::Range other) {
      return range.begin < other.end + page && other.begin < range.end + page;
    });
  }

  std::list<support::Range>::iterator borrow(support::Range range) {
    const std::lock_guard lock(mutex_);
    if (is_borrowed(range)) throw DeviceError("another engine has pinned it for its own run");
    return borrowed_.insert(borrowed_.end(), range);
  }

  std::mutex mutex_;
  std::list<support::Range> borrowed_;  // pinned for one run
};

}  // namespace

Platform& system_platform() {
  static CudaPlatform platform;
  return platform;
}

}  // namespace cohist::engine
