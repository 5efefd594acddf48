// What a run computes. The run hands out the samples and gathers each worker's part of the result
// in an array of 64-bit words, the totals. A reduction gives it a kernel for the CPU and one for
// the GPU, and makes its result from the totals. There is one in each file of ../reductions.
#pragma once

#include <cstdint>
#include <string>

#include "src/engine/plan/autotuner.hpp"
#include "src/engine/platform/platform.hpp"

namespace cohist::engine {

class Reduction {
 public:
  virtual ~Reduction() = default;

  [[nodiscard]] virtual TotalsShape totals_shape() const = 0;
  [[nodiscard]] virtual Autotuner::Work work() const = 0;
  [[nodiscard]] virtual GpuKernel gpu_kernel() const = 0;

  // The CPU's kernel. A thread that gets samples calls start(), reduce() for each piece of each
  // claim, and finish(), after which its part is in the totals.
  virtual void prepare_threads(const Plan& plan, std::uint64_t* totals) = 0;
  virtual void start(unsigned thread) = 0;
  virtual void reduce(unsigned thread, support::Range piece, support::Range claim) = 0;
  virtual void finish(unsigned thread) = 0;

  /// Checks the totals and makes the result. If it throws, it has changed nothing.
  virtual void deliver(const Job& job, const std::uint64_t* totals, const Report& report) = 0;

  /// A shortcut for few samples, from the input to the result on this thread. False if there is
  /// none.
  virtual bool reduce_directly() { return false; }

  /// Set if the result stays on the one GPU that counts. deliver() then gets no totals.
  [[nodiscard]] virtual DeviceBins result_on_device() const { return {}; }

  /// Zeroed memory of the result itself that can serve as the totals, if there is any. A run that
  /// fails clears it again.
  [[nodiscard]] virtual std::uint64_t* totals_in_place(const Plan& /*plan*/) { return nullptr; }
};

/// Turns a lost or doubled chunk into an error, where it would have been a wrong result.
inline void check_all_counted(const Job& job, std::uint64_t counted) {
  if (counted == job.input.samples) return;
  const std::string fault = "the workers counted " + std::to_string(counted) + " of " +
                            std::to_string(job.input.samples) +
                            " samples; this is a fault in cohist, the policy or the GPU";
  if (job.plan.gpus > 0) throw DeviceError(fault);
  throw Error(fault);
}

}  // namespace cohist::engine
