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
  Gpu* find_gpu(int device, const Options& options, Situation& situation);
  Pin pin_or_replan(const Samples& samples, int device, const Options& options, Way way,
                    Situation& situation, Plan& plan);

  Platform& platform_;
  unsigned cores_;
  std::mutex mutex_;
  Workshop workshop_;
  GpuKeeper gpus_;
  Experience experience_;
  std::shared_ptr<const Binning> binning_;  // the last one, since fills often repeat
};

}  // namespace cohist::engine
