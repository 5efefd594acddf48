#include "src/engine/gpu_worker.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "support/waiting.hpp"

namespace cohist::engine {

GpuWorker::GpuWorker(Gpu& gpu, const Job& job, const support::Side& side,
                     std::uint64_t* shared_histogram)
    : gpu_(gpu),
      job_(job),
      list_(side.list),
      samples_(job.memory == Memory::device || list_.chunks() == 0 ? job.data : gpu.view(job.data)),
      terms_(side.terms),
      shared_histogram_(shared_histogram) {
  if (job.plan.sides_lease()) {
    gpu.launch_claiming(samples_, side);
    all_launched_ = true;
  } else {
    terms_.most = job.chunks_in(gpu.max_launch_bytes());
    launch_leases();
  }
}

void GpuWorker::poll() {
  launch_leases();
  if (shared_histogram_ == nullptr || published_) return;
  // Not before both sides are at work, because getting many pages back takes a millisecond or two.
  if (!std::exchange(cleared_, true)) std::fill_n(shared_histogram_, job_.counting.cells, 0);
  if (all_launched_) gpu_.publish();
  published_ = all_launched_;
}

void GpuWorker::launch_leases() {
  while (!all_launched_) {
    const std::uint64_t position = list_.position();
    if (position == list_.chunks()) {
      all_launched_ = true;
      return;
    }
    const unsigned in_flight = gpu_.in_flight(0);
    if (in_flight == lane_depth) return;
    const std::uint64_t backlog =
        std::reduce(recent_leases_.begin(), recent_leases_.begin() + in_flight);
    // The threads claim so little at a time that what they have claimed is as good as done.
    const support::Range lease = pacer_.claim(
        list_, position, terms_, {pacer_.granted() - backlog, position - pacer_.granted()});
    if (lease.empty()) return;
    recent_leases_ = {lease.size(), recent_leases_[0]};
    const support::Range range = list_.items(lease);
    gpu_.launch(0, samples_ + range.begin * job_.counting.sample_bytes, range.size());
    account_.samples += range.size();
    ++account_.claims;
  }
}

Account GpuWorker::finish(std::uint64_t* totals, const Poll& while_waiting) {
  support::wait_until([&] {
    while_waiting();
    poll();
    return all_launched_;
  });
  if (shared_histogram_ != nullptr) {
    gpu_.wait(while_waiting);
  } else {
    gpu_.collect(totals, while_waiting);
  }
  return job_.plan.sides_lease() ? gpu_.claimed() : account_;
}

}  // namespace cohist::engine
