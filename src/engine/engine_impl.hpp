#pragma once

#include <array>
#include <memory>
#include <mutex>
#include <span>

#include "cohist/engine.hpp"
#include "src/engine/plan/autotuner.hpp"
#include "src/engine/run/gpu_registry.hpp"
#include "src/engine/run/run.hpp"

namespace cohist::engine {

/// An Engine, on any platform: it finds out the inputs, plans, and runs.
class EngineImpl {
 public:
  EngineImpl(Platform& platform, unsigned cores);

  Report fill(Histogram& histogram, const Samples& samples, const Options& options);
  Report fill(Histogram& histogram, const Records& records, const Options& options);

  Extent extent(const Samples& samples, const Options& options);
  std::vector<Extent> extents(const Records& records, const Options& options);

  [[nodiscard]] std::size_t threads_started() const { return resources_.pool.threads(); }

 private:
  /// A fill whose input is checked and located, and whose binnings are chosen.
  struct Task {
    const std::byte* data;
    kernels::RecordLayout* record_layout;
    InputLocation location;
    PlanInputs inputs;
    SideBinning cpu;
    SideBinning gpu;
    std::uint64_t began;
  };

  /// If a GPU that the engine chose to use fails, this starts again without it.
  Report carry_out(const Task& task, Histogram& histogram, const Options& options);
  Report attempt(Task task, Histogram& histogram, const Options& options);
  InputLocation locate(const Samples& samples, const Options& options);
  std::vector<Gpu*> find_gpus(std::span<const int> devices, const InputLocation& location,
                              const Options& options, PlanInputs& inputs);
  Gpu* running_gpu(int device, PlanInputs& inputs);

  /// Returns whether the sides divide the bins.
  bool choose_binnings(const Axis& axis, SampleType type, const Options& options);
  void choose_binnings(const Layout& layout, const Records& records,
                       kernels::RecordLayout& record_layout);

  Platform& platform_;
  unsigned cores_;
  std::mutex mutex_;
  CpuResources resources_;
  GpuRegistry gpus_;
  Autotuner autotuner_;
  // The last ones, since fills often repeat: for each axis, or for each side if they divide the
  // bins.
  std::array<std::shared_ptr<const Binning>, max_axes> binnings_;
};

}  // namespace cohist::engine
