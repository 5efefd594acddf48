#pragma once

#include <functional>
#include <memory>

#include "support/worklist/block_worker.hpp"
#include "support/worklist/shared_pages.hpp"

struct CUstream_st;

namespace cohist::support {

/// The GPU that runs a caller's own kernel. The tests have one made of threads. Errors are
/// DeviceError.
class KernelHost : public SharingGpu {
 public:
  /// Takes the blocks' setup, in device memory.
  using Launcher = std::function<void(const BlockSetup*, CUstream_st*)>;

  struct Outcome {
    GridAccount account;
    double seconds = 0;  ///< from the launch to the kernel's end
  };

  [[nodiscard]] virtual unsigned multiprocessors() const = 0;

  /// Either wait() or abandon() must follow, even if this throws.
  virtual void start(const Side& side, const Launcher& launch) = 0;
  [[nodiscard]] virtual Outcome wait() = 0;

  /// Stops the blocks and returns when nothing runs any more.
  virtual void abandon() noexcept = 0;
};

/// Throws a DeviceError that says why, if the device cannot serve.
[[nodiscard]] std::unique_ptr<KernelHost> open_kernel_host(int device);

}  // namespace cohist::support
