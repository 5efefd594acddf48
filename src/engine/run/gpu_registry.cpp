#include "src/engine/run/gpu_registry.hpp"

#include <algorithm>
#include <string>
#include <system_error>
#include <utility>

#include "cohist/error.hpp"
#include "src/engine/tuning.hpp"
#include "support/fork.hpp"

namespace cohist::engine {

template <class Start>
auto GpuRegistry::waiting_for(const Start& start) {
  const std::uint64_t before = support::nanoseconds();
  auto result = start();
  nanoseconds_waited_ += support::nanoseconds() - before;
  return result;
}

std::vector<Gpu*> GpuRegistry::find(const Settings& settings, const InputLocation& location,
                                    Processors& processors) {
  const GpuNeed need = settings.gpu_need;
  const int first = settings.devices.front();
  if (need == GpuNeed::none) return {};
  const Entry& entry = entries_[first];
  if (settings.gpu_is_optional && entry.failed) return {};
  std::vector<Gpu*> gpus;
  try {
    if (const char* const obstacle = check(settings, location)) {
      if (need == GpuNeed::required) throw DeviceError(obstacle);
      processors.why_absent = obstacle;
    } else if (need != GpuNeed::if_worthwhile) {
      gpus = open_all(settings.devices);
    } else {
      // Pinned input means that there is a context, so even short runs may wake the GPU.
      Gpu* const gpu =
          location.memory == Memory::pinned ? if_worthwhile(first, 0) : if_ready(first);
      if (gpu != nullptr) gpus = {gpu};
      if (!entry.failed) processors.gpu = GpuState::cold;
    }
  } catch (const DeviceError& error) {
    if (need != GpuNeed::if_usable) {
      throw DeviceError(std::string("these options need a GPU, but ") + error.what());
    }
    if (settings.gpu_is_optional && has_gpu(platform_)) throw;  // it is there, and has failed
    processors.why_absent = error.what();
  }
  if (gpus.empty()) return gpus;
  processors.gpu = GpuState::ready;
  processors.gpus = static_cast<unsigned>(gpus.size());
  processors.concurrent_managed_access = gpus.front()->info().concurrent_managed_access;
  return gpus;
}

const char* GpuRegistry::check(const Settings& settings, const InputLocation& location) {
  if (!settings.options.devices && !location.managed) return nullptr;
  if (all_.empty()) all_ = waiting_for([&] { return platform_.gpus(); });
  for (const int device : settings.devices) {
    if (std::cmp_greater_equal(device, all_.size())) {
      throw DeviceError("there is no device " + std::to_string(device) + " among the " +
                        std::to_string(all_.size()) + " here, which are numbered from 0");
    }
    // Threads would have to stage it, and their first read during a kernel would be a crash.
    if (location.managed && !all_[static_cast<std::size_t>(device)].concurrent_managed_access) {
      return "the input is managed memory, which the CPU cannot read while this GPU works";
    }
  }
  return nullptr;
}

Gpu& GpuRegistry::open(int device) {
  Entry& entry = entries_[device];
  if (entry.gpu) return *entry.gpu;
  entry.failed = true;
  entry.gpu = waiting_for([&] {
    std::unique_ptr<Gpu> woken = entry.waking.valid() ? entry.waking.get() : nullptr;
    return woken ? std::move(woken) : platform_.open(device);
  });
  entry.failed = false;
  return *entry.gpu;
}

std::vector<Gpu*> GpuRegistry::open_all(std::span<const int> devices) {
  std::vector<Gpu*> gpus;
  for (const int device : devices) {
    const auto earlier =
        static_cast<std::size_t>(std::ranges::count(devices.first(gpus.size()), device));
    std::vector<std::unique_ptr<Gpu>>& twins = entries_[device].twins;
    if (twins.size() < earlier)
      twins.push_back(waiting_for([&] { return platform_.open(device); }));
    gpus.push_back(earlier == 0 ? &open(device) : twins[earlier - 1].get());
  }
  return gpus;
}

Gpu* GpuRegistry::if_ready(int device) {
  Entry& entry = entries_[device];
  if (entry.waking.valid() &&
      entry.waking.wait_for(std::chrono::seconds(0)) == std::future_status::ready) {
    try {
      entry.gpu = waiting_for([&] { return entry.waking.get(); });
      entry.failed = !entry.gpu;
    } catch (const std::exception& error) {
      give_up(device, error.what());
    }
  }
  return entry.gpu.get();
}

Gpu* GpuRegistry::if_worthwhile(int device, double seconds_to_come) {
  Entry& entry = entries_[device];
  if (entry.gpu || entry.failed || entry.waking.valid()) return if_ready(device);
  if (support::forks() > 0) return nullptr;  // or each forked worker would make a context
  const double at_stake = seconds_without_ + seconds_to_come;
  if (at_stake > tuning::worth_a_context_seconds ||
      (at_stake > tuning::worth_opening_seconds && platform_.is_started(device))) {
    try {
      entry.waking = std::async(std::launch::async, [&platform = platform_, device] {
        return has_gpu(platform) ? platform.open(device) : nullptr;
      });
    } catch (const std::system_error&) {
      return nullptr;  // there is no thread to spare for now
    }
  }
  return nullptr;
}

void GpuRegistry::give_up(int device, const char* cause) {
  Entry& entry = entries_[device];
  entry.gpu.reset();
  entry.failed = true;
  note_ = std::string("the GPU failed, so CPU threads count from now on: ") + cause;
}

}  // namespace cohist::engine
