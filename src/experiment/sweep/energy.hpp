// The power that the processors draw, from their own energy counters.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <span>

namespace cohist::experiment::sweep {

/// Gives the joules since some moment in the past. It is empty where there is no counter.
using EnergyCounter = std::function<double()>;

/// The sum over these CUDA devices, from NVML, which is loaded here.
[[nodiscard]] EnergyCounter gpu_energy(std::span<const int> devices);

/// The sum over the CPU's packages, from RAPL. On most systems only root may read that.
[[nodiscard]] EnergyCounter cpu_energy(
    const std::filesystem::path& powercap = "/sys/class/powercap");

struct Watts {
  std::optional<double> gpu{};
  std::optional<double> cpu{};
};

/// Watches the counters for at least `seconds`. A GPU's moves only some 15 times a second, so the
/// watch begins and ends just as it moves.
[[nodiscard]] Watts watch_power(const EnergyCounter& gpu, const EnergyCounter& cpu, double seconds);

}  // namespace cohist::experiment::sweep
