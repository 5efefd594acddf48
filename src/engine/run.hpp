#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "kernels/cpu/counter.hpp"
#include "src/engine/job.hpp"
#include "src/engine/platform.hpp"
#include "support/pages.hpp"
#include "support/thread_pool.hpp"

namespace cohist::engine {

/// What an engine keeps from run to run on the CPU's side.
struct Workshop {
  kernels::cpu::InstructionSet instruction_set = kernels::cpu::chosen_instruction_set();
  std::vector<std::unique_ptr<kernels::cpu::Counter>> counters;
  support::Pages totals;
  support::ThreadPool pool;
};

/// Gives the GPU, or null for now. It is told how long the CPU alone would still need.
using GpuSource = std::function<Gpu*(double seconds_to_come)>;

/// Carries out the job's plan and adds the counts to `slots`. If it throws, all workers have
/// stopped and `slots` is unchanged.
[[nodiscard]] std::vector<WorkerReport> run(const Job& job, Workshop& workshop,
                                            const GpuSource& gpu_source,
                                            std::span<std::uint64_t> slots);

}  // namespace cohist::engine
