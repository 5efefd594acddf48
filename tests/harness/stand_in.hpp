// An invented GPU made of threads. It runs the real worklist and the real binners, so the
// whole engine can be tested without CUDA, under sanitizers, with workers that are slow, late or
// failing.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>

#include "src/engine/platform/platform.hpp"

namespace cohist::test {

class StandInPlatform final : public engine::Platform {
 public:
  engine::InputLocation locate(const void* data, std::size_t bytes) override;
  std::vector<GpuInfo> gpus() override;
  bool is_started(int device) override;
  std::unique_ptr<engine::Gpu> open(int device) override;
  engine::Pin pin(engine::Bytes memory, int device) override;
  engine::Scratch allocate(std::size_t bytes, int device) override;
  void copy(engine::Bytes from, std::byte* to, int device) override;

  /// Throws DeviceError on the call numbered `failing_call`.
  void count_call();

  // Set between runs.
  Memory memory = Memory::pinned;
  bool managed = false;
  bool present = true;
  std::size_t devices = 1;
  bool started = false;
  bool concurrent_managed_access = true;
  bool launches_block =
      false;  ///< as under a debugger: a launch returns when its blocks have ended
  bool loses_samples = false;
  long failing_call = -1;
  std::chrono::microseconds launch_delay{0};
  std::chrono::microseconds chunk_delay{0};
  std::chrono::milliseconds watchdog{0};  ///< how long it says that a kernel may run, if not 0
  std::function<void()> while_opening;

  std::atomic<long> calls = 0;
  std::atomic<int> opened = 0;
  std::atomic<int> running_kernels = 0;
  std::atomic<int> claiming_launches = 0;
  std::atomic<int> most_pieces_of_a_block = 0;  ///< in one of those
};

}  // namespace cohist::test
