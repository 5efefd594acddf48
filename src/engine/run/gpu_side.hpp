#pragma once

#include <span>
#include <vector>

#include "src/engine/run/gpu_worker.hpp"

namespace cohist::engine {

/// All the GPUs of one run. Whatever goes wrong, they are done with the input when this ends.
class GpuSide {
 public:
  explicit GpuSide(const Job& job) : job_(job) {}
  ~GpuSide();
  GpuSide(const GpuSide&) = delete;
  GpuSide& operator=(const GpuSide&) = delete;

  void prepare(std::span<Gpu* const> gpus, const GpuKernel& kernel);

  /// Empty until prepare().
  [[nodiscard]] std::span<Gpu* const> gpus() const { return gpus_; }

  /// Makes the first launches. Do not call it if the threads that stage the input launch for the
  /// GPUs.
  void start(Worklists& lists);
  void poll();

  /// Whether they were started, and all their counting is queued.
  [[nodiscard]] bool all_launched() const;

  /// Call when the CPU has finished.
  void launch_the_rest(const Poll& while_waiting);

  /// Call once the totals are in. `staged` is what threads claimed for each GPU.
  void report(std::span<const Account> staged, Report& report);

 private:
  [[nodiscard]] std::uint64_t samples_launched() const;

  const Job& job_;
  std::vector<Gpu*> gpus_;
  std::vector<GpuWorker> workers_;
  bool done_ = false;
};

}  // namespace cohist::engine
