// The few things that must be asked of the CUDA driver, because the runtime would start the GPU
// (some 400 ms) in order to answer.
#pragma once

#include <cuda.h>
#include <driver_types.h>

#include <cstddef>
#include <cstdint>
#include <new>

namespace cohist::support {

/// The CUDA allocation that an address lies in.
struct Allocation {
  enum class Kind : std::uint8_t { none, pinned, device, managed };
  Kind kind = Kind::none;
  int device = 0;
  std::size_t bytes_after = 0;  ///< from the address to the end of the allocation
};

/// Costs nothing to speak of in a process that has not used CUDA.
[[nodiscard]] Allocation allocation_at(const void* address);

/// Whether this process already holds the device's primary context.
[[nodiscard]] bool has_context(int device);

/// Makes a device current on this thread, and puts back whatever was current before, even nothing.
/// Meanwhile the thread may allocate and wait though the application is capturing a CUDA graph,
/// which by default would spoil the capture from any thread.
class DeviceScope {
 public:
  explicit DeviceScope(int device);

  /// For cleaning up, which has to go on after an error.
  DeviceScope(int device, std::nothrow_t) noexcept;
  ~DeviceScope();
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;

 private:
  CUcontext previous_;
  cudaStreamCaptureMode capture_mode_ = cudaStreamCaptureModeRelaxed;  // swapped with the thread's
};

}  // namespace cohist::support
