#include "src/engine/run/gpu_worker.hpp"

#include <numeric>

namespace cohist::engine {

GpuWorker::GpuWorker(Gpu& gpu, const Job& job, const support::Side& side,
                     const support::StagingRing& ring)
    : gpu_(gpu), job_(job), side_(side), all_launched_(job.plan.blocks_claim()) {
  if (all_launched_) {
    gpu.launch_claiming(side, ring);
  } else {
    side_.terms.most = job.chunks_in(gpu.max_launch_bytes());
  }
}

void GpuWorker::poll(std::uint64_t others_backlog) {
  // Bounded, because tiny launches end as fast as they are made.
  for (unsigned turn = 0; turn < queue_depth && !all_launched_; ++turn) {
    in_flight_ = gpu_.in_flight(0);
    if (in_flight_ == queue_depth) return;
    const support::Range range =
        side_.policy == support::adaptive ? next_lease(others_backlog) : next_by_policy();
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
  const support::Range range = claimer_.by_policy(side_, job_.samples_in(gpu_.max_launch_bytes()));
  all_launched_ = range.empty();
  account_.claims = claimer_.claims();
  return range;
}

}  // namespace cohist::engine
