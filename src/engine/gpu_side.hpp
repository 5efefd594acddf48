#pragma once

#include <span>
#include <vector>

#include "src/engine/gpu_worker.hpp"

namespace cohist::engine {

/// All the GPUs of one run. Whatever goes wrong, they are done with the input when this ends.
class GpuSide {
 public:
  explicit GpuSide(const Job& job) : job_(job) {}
  ~GpuSide();
  GpuSide(const GpuSide&) = delete;
  GpuSide& operator=(const GpuSide&) = delete;

  void prepare(std::span<Gpu* const> gpus);

  /// Empty until prepare().
  [[nodiscard]] std::span<Gpu* const> gpus() const { return gpus_; }

  /// For input that they read in place. `shared_histogram` is null on the host worklist.
  void start(const support::Side& side, std::uint64_t* shared_histogram);

  /// The first call clears the shared histogram.
  void poll();

  /// Call when the CPU has finished. On the shared worklist, it returns with the GPU's counts in
  /// the histogram. Otherwise they are still to be collected.
  void finish(const Poll& while_waiting);

  /// Once the counts are in. `staged` is what threads claimed for each GPU.
  void report(std::span<const Account> staged, Report& report);

 private:
  [[nodiscard]] std::uint64_t samples_launched() const;
  [[nodiscard]] bool all_launched() const;

  const Job& job_;
  std::vector<Gpu*> gpus_;
  std::vector<GpuWorker> workers_;
  std::uint64_t* shared_histogram_ = nullptr;
  bool cleared_ = false;
  bool published_ = false;
  bool done_ = false;
};

}  // namespace cohist::engine
