#include "src/engine/run/gpu_worker.hpp"

#include <numeric>

namespace cohist::engine {

GpuWorker::GpuWorker(Gpu& gpu, const Job& job, const Worklists& lists)
    : gpu_(gpu), job_(job), side_(lists.gpu) {
  if (!job.plan.blocks_claim) return;
  gpu.grid().start(side_, lists.ring, job.options().trace,
                   [&gpu](const support::BlockSetup& setup) { gpu.launch_claiming(setup); });
}

void GpuWorker::poll() {
  if (job_.plan.blocks_claim) {
    all_launched_ = gpu_.grid().poll();
    return;
  }
  // Bounded, because tiny launches end as fast as they are made.
  for (unsigned turn = 0; turn < queue_depth && !all_launched_ && claim_and_launch(); ++turn) {
  }
}

bool GpuWorker::claim_and_launch() {
  const unsigned in_flight = gpu_.in_flight(0);
  // A timed policy must see how long the last claim took, so the GPU finishes that first.
  if (in_flight >= (claimer_.stops_clock() ? 1 : queue_depth)) return false;
  const std::uint64_t queued =
      std::reduce(recent_launches_.begin(), recent_launches_.begin() + in_flight);
  time_.note(Activity::count);
  const support::Range range = claimer_.next(side_, time_, job_.samples_in(gpu_.max_launch_bytes()),
                                             support::divide_up(queued, job_.plan.chunk_samples));
  if (!range.empty()) {
    gpu_.launch(0, range);
    recent_launches_ = {range.size(), recent_launches_[0]};
    account_ = {account_.samples + range.size(), claimer_.claims()};
  }
  // Seeing at once that nothing is left spares the launch an event, which takes microseconds.
  all_launched_ = (range.empty() && in_flight == 0) || claimer_.has_had_all(side_);
  return !range.empty();
}

}  // namespace cohist::engine
