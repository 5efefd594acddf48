#include "src/engine/platform/cuda/cuda_gpu.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "kernels/gpu/launch.hpp"
#include "src/engine/platform/cuda/cuda_kernels.hpp"
#include "src/engine/platform/cuda/launch_queue.hpp"
#include "src/engine/tuning.hpp"
#include "support/cuda/driver.hpp"
#include "support/cuda/grid_device.hpp"
#include "support/cuda/owners.hpp"
#include "support/waiting.hpp"

namespace cohist::engine {
namespace {

using support::check;
using support::CudaBuffer;
using support::DeviceScope;
using support::Space;

// Totals come back through a pinned buffer of at most this many words (16 MiB).
constexpr std::size_t max_piece_words =
    (std::size_t{1} << 21) / kernels::whole_cells_words * kernels::whole_cells_words;

// Totals beyond this size are freed after the run.
constexpr std::size_t max_kept_bytes = std::size_t{64} << 20;

// The slowest kernels, whose atomics all queue at one address, count about 1 GB/s.
constexpr std::uint64_t most_launch_bytes = std::uint64_t{4} << 30;
constexpr std::uint64_t most_watched_launch_bytes = std::uint64_t{128} << 20;

/// In pinned memory.
using QueueTimes =
    std::array<std::array<support::KernelTimes, LaunchQueue::times_count>, tuning::max_queues>;

class CudaGpu final : public Gpu {
 public:
  explicit CudaGpu(GpuInfo info) : info_(std::move(info)) {
    cudaFuncAttributes attributes{};
    check(cudaFuncGetAttributes(&attributes,
                                kernels::gpu::publish_kernel(false, kernels::Summing::counts)),
          "find kernels for this GPU in this build");
    const int shared_bytes =
        support::device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin, info_.device);
    times_.reserve(sizeof(QueueTimes));
    queues_.emplace_back((new (times_.data()) QueueTimes)->front());
    grid_device_ = support::make_grid_device(info_.device, stream());
    grid_.emplace(*grid_device_);
    kernels_.emplace(kernels::gpu::DeviceLimits{static_cast<unsigned>(info_.multiprocessors),
                                                static_cast<std::size_t>(shared_bytes)},
                     stream());
  }

  ~CudaGpu() override { teardown_scope_.emplace(info_.device, std::nothrow); }

  [[nodiscard]] const GpuInfo& info() const override { return info_; }

  void prepare(const Job& job, const GpuKernel& kernel) override {
    const DeviceScope scope(info_.device);
    job_ = &job;
    kernels_->prepare(job, kernel);
    if (totals_.reserve((words() + 1) * sizeof(std::uint64_t))) totals_are_zero_ = false;
    if (!totals_are_zero_) {
      check(cudaMemsetAsync(totals_.data(), 0, totals_.size(), stream()), "clear the totals");
      check(cudaStreamSynchronize(stream()), "clear the totals");
    }
    totals_are_zero_ = false;
    const unsigned staging_queues = job.plan.staging_queues();
    while (queues_.size() < staging_queues)
      queues_.emplace_back(times_.data<QueueTimes>()->at(queues_.size()));
    for (unsigned queue = 0; queue < queues_.size(); ++queue)
      queues_[queue].prepare(queue < staging_queues);
  }

  std::uint64_t* shared_histogram() override {
    if (managed_.data() == nullptr) {
      const DeviceScope scope(info_.device);
      CudaBuffer<Space::managed> managed;
      managed.reserve(max_shared_words * sizeof(std::uint64_t));
      support::advise_staying_on_host(managed.data(), managed.size(), info_.device);
      managed_ = std::move(managed);
    }
    return managed_.data<std::uint64_t>();
  }

  std::byte* ring_buffers() override {
    const DeviceScope scope(info_.device);
    ring_buffers_.reserve(support::StagingRing::all_bytes);
    return ring_buffers_.data();
  }

  [[nodiscard]] std::uint64_t max_launch_bytes() const override {
    return std::min(
        std::uint64_t{kernels_->kernel().threads()} << 16,
        grid_device_->watchdog_nanoseconds() > 0 ? most_watched_launch_bytes : most_launch_bytes);
  }

  unsigned in_flight(unsigned queue) override {
    if (queues_[queue].is_known_idle()) return 0;
    const DeviceScope scope(info_.device);
    return queues_[queue].in_flight();
  }

  std::byte* buffer(unsigned queue) override { return queues_[queue].buffer(); }

  void launch(unsigned queue_index, support::Range samples) override {
    const DeviceScope scope(info_.device);
    LaunchQueue& queue = queues_[queue_index];
    kernels_->kernel().launch(
        {.samples = job_->plan.staged ? queue.buffer_view() : kernels_->at(samples.begin),
         .count = samples.size(),
         .times = queue.next_times(Activity::count, samples.size()),
         .table = {totals_.data<std::uint64_t>()}},
        samples.begin, blocks_for(samples.size(), job_->plan.staged ? tuning::link_blocks : ~0U),
        queue.stream());
    queue.mark_queued();
  }

  [[nodiscard]] unsigned claiming_blocks(std::uint64_t samples) const override {
    if (job_->input.location.memory == Memory::device) return blocks_for(samples, ~0U);
    return blocks_for(samples, job_->plan.staged ? tuning::staged_blocks : tuning::link_blocks);
  }

  support::ClaimingGrid& grid() override { return *grid_; }

  void launch_claiming(const support::BlockSetup& setup) override {
    const DeviceScope scope(info_.device);
    support::BlockSetup claiming = setup;
    if (job_->plan.staged) claiming.ring.buffers = ring_buffers_.device_view();
    kernels_->kernel().launch(
        {.samples = job_->plan.staged ? claiming.ring.buffers : kernels_->at(0),
         .claiming = claiming,
         .times = queues_.front().next_times(Activity::count, 0),
         .table = {totals_.data<std::uint64_t>()}},
        0, static_cast<unsigned>(setup.side.workers), stream());
  }

  void publish(std::uint64_t* cells) override {
    const DeviceScope scope(info_.device);
    kernels::gpu::launch_publish(totals_.data<std::uint64_t>(), cells, job_->totals.gpu_words, true,
                                 job_->totals.summing,
                                 queues_.front().next_times(Activity::merge, 0), stream());
    totals_are_zero_ = true;
  }

  bool is_idle() override {
    const DeviceScope scope(info_.device);
    return support::is_complete(cudaStreamQuery(stream()));
  }

  void wait(const Poll& poll) override {
    const DeviceScope scope(info_.device);
    support::wait_until([&] {
      poll();
      return support::spin_briefly(
          [this] { return support::is_complete(cudaStreamQuery(stream())); });
    });
    for (LaunchQueue& queue : queues_) queue.mark_idle();
  }

  std::span<const std::uint64_t> collect(std::size_t first, const Poll& poll) override {
    const DeviceScope scope(info_.device);
    for (LaunchQueue& queue : std::span(queues_).subspan(1)) queues_.front().follow(queue);
    const std::size_t piece = std::min(words() - first, max_piece_words);
    results_.reserve(piece * sizeof(std::uint64_t));
    kernels::gpu::launch_publish(totals_.data<std::uint64_t>() + first,
                                 results_.data<std::uint64_t>(), static_cast<std::uint32_t>(piece),
                                 false, job_->totals.summing,
                                 queues_.front().next_times(Activity::merge, 0), stream());
    wait(poll);
    totals_are_zero_ = first + piece == words();
    if (totals_are_zero_ && totals_.size() > max_kept_bytes) totals_.release();
    return {results_.data<std::uint64_t>(), piece};
  }

  void move_bins(DeviceBins destination, const Poll& poll) override {
    const DeviceScope scope(info_.device);
    kernels::gpu::launch_move_bins(totals_.data<std::uint64_t>(), destination.counts,
                                   static_cast<std::uint32_t>(words()), destination.row_bins,
                                   queues_.front().next_times(Activity::merge, 0), stream());
    wait(poll);
    totals_are_zero_ = true;
    if (totals_.size() > max_kept_bytes) totals_.release();
  }

  std::vector<Launch> launches() override {
    std::vector<Launch> all;
    for (LaunchQueue& queue : queues_) {
      const std::vector<Launch>& own = queue.launches();
      all.insert(all.end(), own.begin(), own.end());
    }
    return all;
  }

  void abandon() noexcept override {
    const DeviceScope scope(info_.device, std::nothrow);
    totals_are_zero_ = false;
    grid_->abandon();
    for (LaunchQueue& queue : queues_) {
      cudaStreamSynchronize(queue.stream());
      queue.mark_idle();
    }
    cudaGetLastError();
  }

 private:
  [[nodiscard]] cudaStream_t stream() const { return queues_.front().stream(); }
  [[nodiscard]] std::size_t words() const { return job_->totals.gpu_words; }
  [[nodiscard]] unsigned blocks_for(std::uint64_t samples, unsigned most) const {
    return kernels_->kernel().blocks_for(samples * job_->input.sample_bytes, most);
  }

  std::optional<DeviceScope> teardown_scope_;  // first, so that it outlives the rest
  GpuInfo info_;
  const Job* job_ = nullptr;
  std::optional<CudaKernels> kernels_;
  std::vector<LaunchQueue> queues_;
  CudaBuffer<Space::device> totals_;
  CudaBuffer<Space::pinned> times_;
  CudaBuffer<Space::pinned> results_;
  CudaBuffer<Space::managed> managed_;
  support::PinnedPages ring_buffers_;
  std::unique_ptr<support::GridDevice> grid_device_;
  std::optional<support::ClaimingGrid> grid_;
  bool totals_are_zero_ = false;
};

}  // namespace

std::unique_ptr<Gpu> open_cuda_gpu(GpuInfo info) {
  return std::make_unique<CudaGpu>(std::move(info));
}

}  // namespace cohist::engine
