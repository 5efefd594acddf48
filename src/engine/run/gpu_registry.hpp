#pragma once

#include <future>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "src/engine/platform/platform.hpp"

namespace cohist::engine {

/// The GPUs that an engine has opened, or is opening in the background.
class GpuRegistry {
 public:
  explicit GpuRegistry(Platform& platform) : platform_(platform) {}

  /// Throws DeviceError if there is no such device. Makes no context.
  const GpuInfo& describe(int device);

  /// Waits for the GPU. Throws DeviceError.
  [[nodiscard]] Gpu& open(int device);

  /// As open(). A device that is named again gets another Gpu, with streams and totals of its own.
  [[nodiscard]] std::vector<Gpu*> open_all(std::span<const int> devices);

  /// Never waits.
  [[nodiscard]] Gpu* if_ready(int device);

  /// Whether it was given up, or the last try to open it failed. Only open() tries again.
  [[nodiscard]] bool has_failed(int device) { return entries_[device].failed; }
  void give_up(int device, const char* cause);

  /// Says once that a GPU was given up. Empty otherwise.
  [[nodiscard]] std::string take_note() noexcept { return std::exchange(note_, {}); }

  /// As if_ready(), and starts the GPU in the background once the CPU time that it would have
  /// shortened, spent and still to come, outweighs the start.
  [[nodiscard]] Gpu* if_worthwhile(int device, double seconds_to_come);
  void add_time_spent_without(double seconds) { seconds_without_ += seconds; }

  /// How long callers have waited for GPUs to start.
  [[nodiscard]] std::uint64_t nanoseconds_waited() const { return nanoseconds_waited_; }

 private:
  template <class Start>
  auto waiting_for(const Start& start);

  struct Entry {
    std::unique_ptr<Gpu> gpu;
    std::vector<std::unique_ptr<Gpu>> twins;
    std::future<std::unique_ptr<Gpu>> waking;
    bool failed = false;
  };

  Platform& platform_;
  std::vector<GpuInfo> all_;
  std::map<int, Entry> entries_;
  std::string note_;
  double seconds_without_ = 0;
  std::uint64_t nanoseconds_waited_ = 0;
};

}  // namespace cohist::engine
