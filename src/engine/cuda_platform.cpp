#include <algorithm>
#include <atomic>
#include <fstream>
#include <mutex>
#include <string>
#include <tuple>

#include "src/engine/cuda_gpu.hpp"
#include "src/engine/no_gpu_platform.hpp"
#include "support/cuda_driver.hpp"
#include "support/cuda_owners.hpp"
#include "support/fork.hpp"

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
    std::unique_lock lock(support::fork_mutex());  // looking for the driver takes the loader's lock
    const Allocation allocation = support::allocation_at(data);
    if (allocation.kind == Allocation::Kind::managed) {
      lock.unlock();
      wait_for_default_stream(allocation.device);
      return {};
    }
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
    mark_used();
    std::vector<GpuInfo> all(static_cast<std::size_t>(count_devices()));
    for (int device = 0; GpuInfo & info : all) info = describe(device++);
    return all;
  }

  bool is_started(int device) override {
    const std::lock_guard lock(support::fork_mutex());
    return support::has_context(device);
  }

  std::unique_ptr<Gpu> open(int device) override {
    mark_used();
    count_devices();
    const support::DeviceScope scope(device);
    return open_cuda_gpu(describe(device));
  }

  Pin pin(std::span<const Bytes> parts, int device, PinFor use) override {
    mark_used();
    const support::DeviceScope scope(device);
    // Made first, so that all is undone if the driver refuses a part.
    const auto pinned = std::make_shared<Pinned>(*this, device);
    if (use == PinFor::one_run) borrow(parts, pinned.get());
    for (const Bytes part : parts) {
      void* const start = const_cast<std::byte*>(part.data());
      pinned->parts.push_back(use == PinFor::keeps ? support::register_pages(start, part.size())
                                                   : register_input(start, part.size()));
    }
    return pinned;
  }

  /// Whether a process that this one was forked from had called CUDA.
  [[nodiscard]] bool is_inherited() const { return used_after_forks_ < support::forks(); }

 private:
  struct Pinned {
    Pinned(CudaPlatform& owner, int pinning_device) : platform(owner), device(pinning_device) {}
    Pinned(const Pinned&) = delete;
    Pinned& operator=(const Pinned&) = delete;
    ~Pinned() { platform.unpin(*this); }

    CudaPlatform& platform;
    int device;
    std::vector<support::Registration> parts;
  };

  struct Loan {
    support::Range range;
    const Pinned* borrower;
  };

  void mark_used() { used_after_forks_ = support::forks(); }

  /// CPU threads are about to read what a kernel may be writing.
  void wait_for_default_stream(int device) {
    mark_used();
    const support::DeviceScope scope(device);
    check(cudaStreamSynchronize(nullptr), "wait for the input");
  }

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

  void unpin(Pinned& pinned) noexcept {
    if (is_inherited()) {
      for (support::Registration& part : pinned.parts) std::ignore = part.release();
      return;
    }
    const support::DeviceScope scope(pinned.device, std::nothrow);
    pinned.parts.clear();
    const std::lock_guard lock(support::fork_mutex());
    std::erase_if(loans_, [&](const Loan& loan) { return loan.borrower == &pinned; });
  }

  [[nodiscard]] bool is_borrowed(support::Range range) const {
    constexpr std::uint64_t page = 65536;  // pins cover whole pages, and none are larger
    return std::ranges::any_of(loans_, [&](const Loan& loan) {
      return range.begin < loan.range.end + page && loan.range.begin < range.end + page;
    });
  }

  void borrow(std::span<const Bytes> parts, const Pinned* borrower) {
    const std::lock_guard lock(support::fork_mutex());
    for (const Bytes part : parts) {
      if (is_borrowed(range_of(part.data(), part.size()))) {
        throw DeviceError("another engine has pinned it for its own run");
      }
    }
    for (const Bytes part : parts) loans_.push_back({range_of(part.data(), part.size()), borrower});
  }

  std::atomic<unsigned> used_after_forks_ = ~0U;
  std::vector<Loan> loans_;  // pinned for one run; under the fork mutex
};

}  // namespace

Platform& system_platform() {
  static CudaPlatform& cuda = *new CudaPlatform;  // never destroyed: a thread may outlast main
  static NoGpuPlatform inherited("this process was forked from one that used CUDA");
  if (cuda.is_inherited()) return inherited;
  return cuda;
}

}  // namespace cohist::engine
