#include "src/engine/run/gpu_worker.hpp"

#include <numeric>

namespace cohist::engine {

GpuWorker::GpuWorker(Gpu& gpu, const Job& job, Worklists& lists)
    : gpu_(gpu),
      job_(job),
      side_(lists.gpu),
      meter_(lists.gpu_state.meter),
      all_launched_(job.plan.blocks_claim()) {
  if (all_launched_) {
    gpu.launch_claiming(side_, lists.ring);
  } else {
    side_.terms.most = job.chunks_in(gpu.max_launch_bytes());
  }
}

void GpuWorker::poll(std::uint64_t others_backlog) {
  // Bounded, because tiny launches end as fast as they are made.
  for (unsigned turn = 0; turn < queue_depth && !all_launched_; ++turn) {
    in_flight_ = gpu_.in_flight(0);
    // A timed policy must see how long the last claim took, so the GPU finishes that first.
    if (in_flight_ >= (claimer_.stops_clock() ? 1 : queue_depth)) return;
    const support::Range range =
        side_.policy.is_adaptive() ? next_lease(others_backlog) : next_by_policy();
    if (range.empty()) return;
    gpu_.launch(0, range);
    account_.samples += range.size();
  }
}

std::uint64_t GpuWorker::backlog() const {
  return std::reduce(recent_leases_.begin(), recent_leases_.begin() + in_flight_);
}

support::Range GpuWorker::next_lease(std::uint64_t others_backlog) {
  const std::uint64_t position = side_.list.position();
  // The threads claim so little at a time that what they have claimed is as good as done.
  const support::Range lease =
      pacer_.claim(side_.list, position, side_.terms,
                   {pacer_.granted() - backlog(), position - pacer_.granted() - others_backlog});
  all_launched_ = (lease.empty() ? position : lease.end) == side_.list.chunks();
  if (lease.empty()) return {};
  recent_leases_ = {lease.size(), recent_leases_[0]};
  ++in_flight_;
  ++account_.claims;
  return side_.list.items(lease);
}

support::Range GpuWorker::next_by_policy() {
  const support::Range range =
      claimer_.by_policy(side_, meter_, job_.samples_in(gpu_.max_launch_bytes()));
  all_launched_ = range.empty();
  account_.claims = claimer_.claims();
  return range;
}

}  // namespace cohist::engine
