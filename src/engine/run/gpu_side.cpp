#include "src/engine/run/gpu_side.hpp"

#include <algorithm>

#include "support/waiting.hpp"

namespace cohist::engine {

GpuSide::~GpuSide() {
  if (done_) return;
  for (Gpu* const gpu : gpus_) gpu->abandon();
}

void GpuSide::prepare(std::span<Gpu* const> gpus, const GpuKernel& kernel) {
  gpus_.assign(gpus.begin(), gpus.end());
  for (Gpu* const gpu : gpus_) gpu->prepare(job_, kernel);
}

void GpuSide::start(Worklists& lists) {
  workers_.reserve(gpus_.size());
  for (Gpu* const gpu : gpus_) workers_.emplace_back(*gpu, job_, lists);
  poll();
}

void GpuSide::poll() {
  for (GpuWorker& worker : workers_) worker.poll();
}

void GpuSide::launch_the_rest(const Poll& while_waiting) {
  if (workers_.empty()) return;
  // wait_until() begins to sleep once it has waited long, so each launch starts a new wait.
  do {
    const std::uint64_t before = samples_launched();
    support::wait_until([&] {
      while_waiting();
      poll();
      return all_launched() || samples_launched() > before;
    });
  } while (!all_launched());
}

void GpuSide::report(std::span<const Account> staged, Report& report) {
  for (std::size_t index = 0; index < gpus_.size(); ++index) {
    Gpu& gpu = *gpus_[index];
    GpuLog log{gpu.launches()};
    if (job_.plan.blocks_claim)
      log = {std::move(log.launches), gpu.grid().end(), gpu.grid().logs()};
    report_gpu(job_, gpu.info().device,
               workers_.empty() ? staged[index] : workers_[index].account(), std::move(log),
               report);
  }
  done_ = true;
}

std::uint64_t GpuSide::samples_launched() const {
  std::uint64_t samples = 0;
  for (const GpuWorker& worker : workers_) samples += worker.account().samples;
  return samples;
}

bool GpuSide::all_launched() const {
  return !workers_.empty() && std::ranges::all_of(workers_, &GpuWorker::all_launched);
}

}  // namespace cohist::engine
