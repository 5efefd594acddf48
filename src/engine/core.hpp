#pragma once

#include <memory>
#include <mutex>
#include <span>

#include "cohist/engine.hpp"
#include "src/engine/experience.hpp"
#include "src/engine/gpu_keeper.hpp"
#include "src/engine/run.hpp"

namespace cohist::engine {

/// An Engine, on any platform: it finds out the situation, plans, and runs.
class Core {
 public:
  Core(Platform& platform, unsigned cores);

  /// `slots` are a Histogram's.
  Report fill(const Axis& axis, std::span<std::uint64_t> slots, const Samples& samples,
              const Options& options);

  Extent extent(const Samples& samples, const Options& options);

  [[nodiscard]] std::size_t threads_started() const { return workshop_.pool.threads(); }

 private:
  Location locate(const Samples& samples, const Options& options);
  std::vector<Gpu*> find_gpus(std::span<const int> devices, const Options& options,
                              Situation& situation);
  Gpu* running_gpu(int device, Situation& situation);
  void choose_binnings(const Axis& axis, SampleType type, const Options& options);
  Pin pin_or_replan(const Samples& samples, int device, const Options& options, Way way,
                    Situation& situation, Plan& plan);

  Platform& platform_;
  unsigned cores_;
  std::mutex mutex_;
  Workshop workshop_;
  GpuKeeper gpus_;
  Experience experience_;
  // The last ones, since fills often repeat. They are one unless the sides divide the bins.
  std::shared_ptr<const Binning> cpu_binning_;
  std::shared_ptr<const Binning> gpu_binning_;
};

}  // namespace cohist::engine
