#include "src/engine/platform/cuda/cuda_gpu.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "kernels/gpu/launch.hpp"
#include "src/engine/platform/cuda/cuda_kernels.hpp"
#include "src/engine/platform/cuda/launch_queue.hpp"
#include "support/cuda/arm_pages.hpp"
#include "support/cuda/driver.hpp"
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

// This many blocks fill a PCIe 5 link. More would keep the queues from running side by side, and
// have more chunks in progress, which blurs the progress that sizes the leases.
constexpr unsigned link_blocks = 16;

// A block that reads staged input spends about half of its time waiting for a copy.
constexpr unsigned staged_blocks = 2 * link_blocks;

// Each logged block has 64 KiB of pinned memory for its log.
constexpr unsigned max_logged_blocks = 132;

/// Pinned memory for small messages to and from the device.
struct Mailbox {
  support::GridAccount account;
  std::uint64_t one = 1;
  support::ControlBlock control;
  std::array<std::array<support::KernelTimes, LaunchQueue::times_count>, max_queues> times;
};

class CudaGpu final : public Gpu {
 public:
  explicit CudaGpu(GpuInfo info) : info_(std::move(info)) {
    cudaFuncAttributes attributes{};
    check(cudaFuncGetAttributes(&attributes,
                                kernels::gpu::publish_kernel(false, kernels::Summing::counts)),
          "find kernels for this GPU in this build");
    int shared_bytes = 0;
    check(cudaDeviceGetAttribute(&shared_bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin,
                                 info_.device),
          "describe the GPU");
    grid_state_.reserve(sizeof(support::GridState));
    host_mailbox_.reserve(sizeof(Mailbox));
    new (host_mailbox_.data()) Mailbox;
    queues_.emplace_back(mailbox().times.front());
    kernels_.emplace(kernels::gpu::DeviceLimits{static_cast<unsigned>(info_.multiprocessors),
                                                static_cast<std::size_t>(shared_bytes)},
                     stream());
  }

  ~CudaGpu() override {
    teardown_scope_.emplace(info_.device, std::nothrow);
    cudaStreamSynchronize(side_stream_.get());
  }

  [[nodiscard]] const GpuInfo& info() const override { return info_; }

  void prepare(const Job& job, const GpuKernel& kernel) override {
    const DeviceScope scope(info_.device);
    job_ = &job;
    kernels_->prepare(job, kernel);
    if (totals_.reserve((words() + 1) * sizeof(std::uint64_t))) totals_are_zero_ = false;
    if (!totals_are_zero_) {
      check(cudaMemsetAsync(totals_.data(), 0, totals_.size(), stream()), "clear the totals");
      check(cudaMemsetAsync(grid_state(), 0, sizeof(support::GridState), stream()),
            "clear the totals");
      check(cudaStreamSynchronize(stream()), "clear the totals");
    }
    totals_are_zero_ = false;
    claiming_blocks_ = 0;
    const unsigned staging_queues = job.plan.staging_queues();
    while (queues_.size() < staging_queues)
      queues_.emplace_back(mailbox().times.at(queues_.size()));
    for (unsigned queue = 0; queue < queues_.size(); ++queue)
      queues_[queue].prepare(queue < staging_queues);
  }

  support::SharedMemory shared_memory() override {
    const DeviceScope scope(info_.device);
    managed_.reserve(managed_bytes);
    support::advise_staying_on_host(managed_.data(), managed_.size(), info_.device);
    return {{managed_.data<std::uint64_t>(), managed_bytes / sizeof(std::uint64_t)},
            &mailbox().control};
  }

  void arm_pages(std::uint64_t* pages, std::uint32_t page_count) override {
    const DeviceScope scope(info_.device);
    support::launch_arm_pages(pages, page_count, side_stream_.get());
  }

  void wait_for_arming() override {
    const DeviceScope scope(info_.device);
    check(cudaStreamSynchronize(side_stream_.get()), "prepare the shared pages");
  }

  std::byte* ring_buffers() override {
    const DeviceScope scope(info_.device);
    ring_buffers_.reserve(support::StagingRing::all_bytes);
    return ring_buffers_.data();
  }

  [[nodiscard]] std::uint64_t max_launch_bytes() const override {
    return std::min(std::uint64_t{kernels_->kernel().threads()} << 16, std::uint64_t{4} << 30);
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
        samples.begin, blocks_for(samples.size(), job_->plan.staged ? link_blocks : ~0U),
        queue.stream());
    queue.mark_queued();
  }

  [[nodiscard]] unsigned claiming_blocks(std::uint64_t samples) const override {
    if (job_->input.location.memory == Memory::device) return blocks_for(samples, ~0U);
    return blocks_for(samples, job_->plan.staged ? staged_blocks : link_blocks);
  }

  void launch_claiming(const support::Side& side, const support::StagingRing& ring) override {
    const DeviceScope scope(info_.device);
    claiming_blocks_ = claiming_blocks(side.list.all_items().size());
    block_logs_.reserve(logged_blocks() * sizeof(support::BlockLog));
    support::BlockSetup claiming{
        grid_state(),   side, ring, &mailbox().account, block_logs_.data<support::BlockLog>(),
        logged_blocks()};
    if (ring.buffers != nullptr) claiming.ring.buffers = ring_buffers_.device_view();
    kernels_->kernel().launch(
        {.samples = job_->plan.staged ? claiming.ring.buffers : kernels_->at(0),
         .claiming = claiming,
         .times = queues_.front().next_times(Activity::count, 0),
         .table = {totals_.data<std::uint64_t>()}},
        0, claiming_blocks_, stream());
  }

  void publish(std::uint64_t* cells) override {
    const DeviceScope scope(info_.device);
    join_queues();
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
    join_queues();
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

  GpuLog log() override {
    GpuLog log;
    for (LaunchQueue& queue : queues_) {
      const std::vector<Launch>& launches = queue.launches();
      log.launches.insert(log.launches.end(), launches.begin(), launches.end());
    }
    if (claiming_blocks_ > 0) log.grid = mailbox().account;
    log.blocks = {block_logs_.data<support::BlockLog>(), logged_blocks()};
    return log;
  }

  void abandon() noexcept override {
    const DeviceScope scope(info_.device, std::nothrow);
    totals_are_zero_ = false;
    if (claiming_blocks_ > 0) {
      // A copy engine does this, so it need not wait for the blocks that it is to stop.
      cudaMemcpyAsync(&grid_state()->book.cancelled, &mailbox().one, sizeof(std::uint64_t),
                      cudaMemcpyHostToDevice, side_stream_.get());
      cudaStreamSynchronize(side_stream_.get());
    }
    for (LaunchQueue& queue : queues_) {
      cudaStreamSynchronize(queue.stream());
      queue.mark_idle();
    }
    cudaGetLastError();
  }

 private:
  /// What is queued on the first queue from now on waits for the other queues.
  void join_queues() {
    for (LaunchQueue& queue : std::span(queues_).subspan(1)) queues_.front().follow(queue);
  }

  [[nodiscard]] cudaStream_t stream() const { return queues_.front().stream(); }
  [[nodiscard]] std::size_t words() const { return job_->totals.gpu_words; }
  [[nodiscard]] unsigned blocks_for(std::uint64_t samples, unsigned most) const {
    return kernels_->kernel().blocks_for(samples * job_->input.sample_bytes, most);
  }
  [[nodiscard]] unsigned logged_blocks() const {
    return job_->options().trace ? std::min(claiming_blocks_, max_logged_blocks) : 0;
  }
  [[nodiscard]] support::GridState* grid_state() const {
    return grid_state_.data<support::GridState>();
  }
  [[nodiscard]] Mailbox& mailbox() const { return *host_mailbox_.data<Mailbox>(); }

  std::optional<DeviceScope> teardown_scope_;  // first, so that it outlives the rest
  GpuInfo info_;
  const Job* job_ = nullptr;
  std::optional<CudaKernels> kernels_;
  std::vector<LaunchQueue> queues_;
  support::Stream side_stream_ = support::make_stream(cudaStreamNonBlocking);
  CudaBuffer<Space::device> totals_;
  CudaBuffer<Space::device> grid_state_;
  CudaBuffer<Space::pinned> host_mailbox_;
  CudaBuffer<Space::pinned> results_;
  CudaBuffer<Space::pinned> block_logs_;
  CudaBuffer<Space::managed> managed_;
  support::PinnedPages ring_buffers_;
  bool totals_are_zero_ = false;  // and the GridState is fresh
  unsigned claiming_blocks_ = 0;
};

}  // namespace

std::unique_ptr<Gpu> open_cuda_gpu(GpuInfo info) {
  return std::make_unique<CudaGpu>(std::move(info));
}

}  // namespace cohist::engine
