#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "src/core/slots.hpp"
#include "src/engine/job.hpp"
#include "src/engine/platform/platform.hpp"
#include "src/engine/run/thread_counter.hpp"
#include "support/pages.hpp"
#include "support/thread_pool.hpp"

namespace cohist::engine {

/// What an engine keeps from run to run on the CPU's side.
struct CpuResources {
  kernels::cpu::InstructionSet instruction_set = kernels::cpu::chosen_instruction_set();
  std::vector<std::unique_ptr<ThreadCounter>> counters;
  support::Pages totals;
  support::Pages logs;
  support::ThreadPool pool;
};

/// Gives a GPU that is to join late, or null for now. It is told how long the CPU would still need.
using LateGpu = std::function<Gpu*(double seconds_to_come)>;

/// Carries out the job's plan, adds the counts to `slots`, and fills in the report's workers and
/// trace. If it throws, all workers have stopped and `slots` is unchanged.
void run(Job& job, CpuResources& resources, std::span<Gpu* const> gpus, const LateGpu& late_gpu,
         const core::Slots& slots, Report& report);

}  // namespace cohist::engine
