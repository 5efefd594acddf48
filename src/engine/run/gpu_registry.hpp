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

  /// The GPUs that a job may use now, which it also describes in `processors`. Waits for those that
  /// the settings need, and throws DeviceError if they cannot be had.
  [[nodiscard]] std::vector<Gpu*> find(const Settings& settings, const InputLocation& location,
                                       Processors& processors);

  /// The GPU if it is running. Otherwise this starts it in the background once the CPU time that it
  /// would have shortened, spent and still to come, outweighs the start. It never waits.
  [[nodiscard]] Gpu* if_worthwhile(int device, double seconds_to_come);
  void add_time_spent_without(double seconds) { seconds_without_ += seconds; }

  /// Leaves a GPU that failed alone, until some job's settings need it.
  void give_up(int device, const char* cause);

  /// Says once that a GPU was given up. Empty otherwise.
  [[nodiscard]] std::string take_note() noexcept { return std::exchange(note_, {}); }

  /// How long callers have waited for GPUs to start.
  [[nodiscard]] std::uint64_t nanoseconds_waited() const { return nanoseconds_waited_; }

 private:
  struct Entry {
    std::unique_ptr<Gpu> gpu;
    std::vector<std::unique_ptr<Gpu>> twins;  // for a device that is named again
    std::future<std::unique_ptr<Gpu>> waking;
    bool failed = false;
  };

  template <class Start>
  auto waiting_for(const Start& start);

  /// Returns why the input rules these devices out, or null. It makes no context.
  [[nodiscard]] const char* check(const Settings& settings, const InputLocation& location);
  [[nodiscard]] Gpu& open(int device);
  [[nodiscard]] std::vector<Gpu*> open_all(std::span<const int> devices);
  [[nodiscard]] Gpu* if_ready(int device);

  Platform& platform_;
  std::vector<GpuInfo> all_;
  std::map<int, Entry> entries_;
  std::string note_;
  double seconds_without_ = 0;
  std::uint64_t nanoseconds_waited_ = 0;
};

}  // namespace cohist::engine
