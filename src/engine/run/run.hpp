// One run: the only way in which work gets onto the two processors.
#pragma once

#include <span>

#include "src/engine/run/gpu_registry.hpp"
#include "src/engine/run/reduction.hpp"
#include "support/pages.hpp"
#include "support/thread_pool.hpp"

namespace cohist::engine {

/// What an engine keeps from run to run on the CPU's side.
struct CpuResources {
  /// Calls work(part) for parts of `each` of so many items, on as many threads as the options
  /// allow.
  void in_parallel(std::uint64_t items, std::uint64_t each, unsigned cores, const Options& options,
                   const std::function<void(support::Range)>& work);

  support::Pages totals;
  support::Pages logs;
  support::ThreadPool pool;
};

/// Carries out the job's plan on the CPU and these `gpus`, and fills in the report's workers and
/// trace. If it throws, all workers have stopped and the reduction's result is unchanged.
void run(Job& job, Reduction& reduction, CpuResources& resources, GpuRegistry& registry,
         std::span<Gpu* const> gpus, Report& report);

}  // namespace cohist::engine
