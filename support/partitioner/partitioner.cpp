#include "support/partitioner/partitioned_run.hpp"

namespace cohist::worklist {

Range ThreadWork::next() {
  return run_->next(index_);
}

Partitioner::Partitioner(int device)
    : resources_(std::make_unique<support::PartitionerResources>()) {
  if (device < 0) throw InvalidArgument("a device is a number from 0 up");
  resources_->device = device;
  try {
    resources_->gpu = support::open_grid_device(device);
  } catch (const DeviceError& error) {
    resources_->why_no_gpu = error.what();
  }
}

Partitioner::~Partitioner() = default;

bool Partitioner::has_gpu() const {
  return resources_->gpu != nullptr;
}

Report Partitioner::run(std::uint64_t items, const ThreadFunction& on_thread,
                        const LaunchFunction& launch, const Options& options) {
  return support::PartitionedRun(*resources_, items, on_thread, launch, options).execute();
}

}  // namespace cohist::worklist
