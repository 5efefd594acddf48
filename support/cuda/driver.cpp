#include "support/cuda/driver.hpp"

#include <dlfcn.h>
#include <link.h>

#include <array>
#include <atomic>

#include "support/cuda/owners.hpp"

namespace cohist::support {
namespace {

template <class Function>
Function* symbol(void* library, const char* name) {
  return reinterpret_cast<Function*>(dlsym(library, name));
}

struct Driver {
  explicit Driver(void* library)
      : pointer_attributes(
            symbol<decltype(cuPointerGetAttributes)>(library, "cuPointerGetAttributes")),
        context_state(
            symbol<decltype(cuDevicePrimaryCtxGetState)>(library, "cuDevicePrimaryCtxGetState")),
        get_context(symbol<decltype(cuCtxGetCurrent)>(library, "cuCtxGetCurrent")),
        set_context(symbol<decltype(cuCtxSetCurrent)>(library, "cuCtxSetCurrent")) {}

  decltype(cuPointerGetAttributes)* pointer_attributes;
  decltype(cuDevicePrimaryCtxGetState)* context_state;
  decltype(cuCtxGetCurrent)* get_context;
  decltype(cuCtxSetCurrent)* set_context;
};

std::uint64_t libraries_ever_loaded() {
  std::uint64_t count = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t /*size*/, void* result) {
        *static_cast<std::uint64_t*>(result) = info->dlpi_adds;
        return 1;
      },
      &count);
  return count;
}

/// Null until something in this process has loaded the driver.
const Driver* loaded_driver() {
  static std::atomic<const Driver*> found = nullptr;
  static std::atomic<std::uint64_t> absent_among = 0;
  if (const Driver* driver = found) return driver;
  // A failing dlopen searches the disk, so it is tried again only after some library was loaded.
  const std::uint64_t libraries = libraries_ever_loaded();
  if (libraries == absent_among) return nullptr;
  void* library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr) {
    absent_among = libraries;
    return nullptr;
  }
  static const Driver driver(library);
  found = &driver;
  return &driver;
}

CUcontext current_context() {
  CUcontext context = nullptr;
  if (const Driver* driver = loaded_driver()) driver->get_context(&context);
  return context;
}

}  // namespace

Allocation allocation_at(const void* address) {
  const Driver* driver = loaded_driver();
  if (driver == nullptr) return {};
  unsigned type = 0;
  unsigned managed = 0;
  int device = 0;
  CUdeviceptr start = 0;
  std::size_t size = 0;
  std::array asked{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                   CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                   CU_POINTER_ATTRIBUTE_RANGE_SIZE};
  std::array<void*, asked.size()> answers{&type, &managed, &device, &start, &size};
  const auto pointer = reinterpret_cast<CUdeviceptr>(address);
  if (driver->pointer_attributes(asked.size(), asked.data(), answers.data(), pointer) !=
          CUDA_SUCCESS ||
      type == 0) {
    return {};
  }
  const std::size_t after = start + size - pointer;
  if (managed != 0) return {Allocation::Kind::managed, device, after};
  return {type == CU_MEMORYTYPE_HOST ? Allocation::Kind::pinned : Allocation::Kind::device, device,
          after};
}

bool has_context(int device) {
  const Driver* driver = loaded_driver();
  unsigned flags = 0;
  int active = 0;
  return driver != nullptr && driver->context_state(device, &flags, &active) == CUDA_SUCCESS &&
         active != 0;
}

DeviceScope::DeviceScope(int device) : previous_(current_context()) {
  check(cudaSetDevice(device), "start the GPU");
  cudaThreadExchangeStreamCaptureMode(&capture_mode_);
}

DeviceScope::DeviceScope(int device, std::nothrow_t /*tag*/) noexcept
    : previous_(current_context()) {
  cudaSetDevice(device);
  cudaThreadExchangeStreamCaptureMode(&capture_mode_);
}

DeviceScope::~DeviceScope() {
  cudaThreadExchangeStreamCaptureMode(&capture_mode_);
  if (const Driver* driver = loaded_driver()) driver->set_context(previous_);
}

}  // namespace cohist::support
