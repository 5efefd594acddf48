#include "src/experiment/sweep/energy.hpp"

#include <dlfcn.h>

#include <cmath>
#include <fstream>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "src/experiment/placed.hpp"
#include "support/waiting.hpp"

namespace cohist::experiment::sweep {
namespace {

// A counter that stands still for this long is taken to be broken.
constexpr double longest_tick_seconds = 0.5;

/// NaN if the file cannot be read.
double number_in(const std::filesystem::path& path) {
  double number = 0;
  return std::ifstream(path) >> number ? number : NAN;
}

/// The counter's next value, or NaN.
double at_next_tick(const EnergyCounter& counter) {
  if (!counter) return NAN;
  const double before = counter();
  for (const support::Stopwatch clock; clock.seconds() < longest_tick_seconds;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    if (const double now = counter(); now != before) return now;
  }
  return NAN;
}

}  // namespace

EnergyCounter gpu_energy(std::span<const int> devices) {
  void* const nvml = devices.empty() ? nullptr : dlopen("libnvidia-ml.so.1", RTLD_LAZY);
  if (nvml == nullptr) return {};
  // Each returns 0 on success.
  const auto start = reinterpret_cast<int (*)()>(dlsym(nvml, "nvmlInit_v2"));
  const auto find = reinterpret_cast<int (*)(const char*, void**)>(
      dlsym(nvml, "nvmlDeviceGetHandleByPciBusId_v2"));
  const auto read = reinterpret_cast<int (*)(void*, unsigned long long*)>(
      dlsym(nvml, "nvmlDeviceGetTotalEnergyConsumption"));
  if (start == nullptr || find == nullptr || read == nullptr || start() != 0) return {};

  std::set<void*> gpus;  // a device may be named twice
  for (const int device : devices) {
    void* gpu = nullptr;
    // NVML numbers the GPUs in its own way.
    if (find(pci_bus_id(device).c_str(), &gpu) != 0) return {};
    gpus.insert(gpu);
  }
  const auto joules = [gpus, read] {
    double sum = 0;
    for (void* const gpu : gpus) {
      unsigned long long millijoules = 0;
      sum += read(gpu, &millijoules) == 0 ? static_cast<double>(millijoules) / 1e3 : NAN;
    }
    return sum;
  };
  return std::isnan(joules()) ? EnergyCounter() : joules;
}

EnergyCounter cpu_energy(const std::filesystem::path& powercap) {
  struct Package {
    std::filesystem::path counter;
    double range;  // at which the counter starts again from 0
    double last;
  };
  std::vector<Package> packages;
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator(powercap, absent)) {
    const std::filesystem::path& zone = entry.path();
    std::string name;
    std::ifstream(zone / "name") >> name;
    // The other zones are parts of a package, contain it, or show it a second time.
    if (!name.starts_with("package") || !zone.filename().string().starts_with("intel-rapl:"))
      continue;
    packages.push_back({zone / "energy_uj", number_in(zone / "max_energy_range_uj"),
                        number_in(zone / "energy_uj")});
    if (std::isnan(packages.back().last)) return {};
  }
  if (packages.empty()) return {};
  return [packages, microjoules = 0.0]() mutable {
    for (Package& package : packages) {
      const double now = number_in(package.counter);
      microjoules += now - package.last + (now < package.last ? package.range : 0);
      package.last = now;
    }
    return microjoules / 1e6;
  };
}

Watts watch_power(const EnergyCounter& gpu, const EnergyCounter& cpu, double seconds) {
  const double gpu_before = at_next_tick(gpu);
  const support::Stopwatch clock;
  const double cpu_before = cpu ? cpu() : NAN;
  std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
  const double gpu_joules = at_next_tick(gpu) - gpu_before;
  const double watched = clock.seconds();
  const double cpu_joules = (cpu ? cpu() : NAN) - cpu_before;
  const auto watts = [watched](double joules) {
    return joules > 0 ? std::optional(joules / watched) : std::nullopt;
  };
  return {watts(gpu_joules), watts(cpu_joules)};
}

}  // namespace cohist::experiment::sweep
