#include "src/engine/platform/cuda/cuda_gpu.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "kernels/gpu/launch.hpp"
#include "src/engine/platform/cuda/cuda_kernels.hpp"
#include "src/engine/platform/cuda/launch_queue.hpp"
#include "src/engine/run/shared_histogram.hpp"
#include "support/cuda/driver.hpp"
#include "support/cuda/owners.hpp"
#include "support/waiting.hpp"

namespace cohist::engine {
namespace {

using support::check;
using support::CudaBuffer;
using support::DeviceScope;
using support::Space;

// Totals come back through a pinned buffer of at most this many cells (16 MiB).
constexpr std::size_t max_piece_cells = std::size_t{1} << 21;

// Totals beyond this size are freed after the run.
constexpr std::size_t max_kept_bytes = std::size_t{64} << 20;

// These fill a PCIe 5 link. More would keep the queues from running side by side, and have more
// chunks under strategy, which blurs the progress that sizes the leases.
constexpr unsigned link_blocks = 16;

// A block that reads staged input spends about half of its time waiting for a copy.
constexpr unsigned staged_blocks = 2 * link_blocks;

// Each has 64 KiB of pinned memory for its log.
constexpr unsigned max_logged_blocks = 132;

/// Pinned memory for small messages to and from the device.
struct Mailbox {
  support::GridAccount account;
  kernels::KeyExtent extent;
  std::uint64_t one = 1;
  ControlBlock control;
  std::array<std::array<support::KernelTimes, LaunchQueue::times_count>, max_queues> times;
};

struct DeviceMailbox {
  support::GridState grid;
  kernels::KeyExtent extent;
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
    limits_ = {static_cast<unsigned>(info_.multiprocessors),
               static_cast<std::size_t>(shared_bytes)};
    device_mailbox_.reserve(sizeof(DeviceMailbox));
    host_mailbox_.reserve(sizeof(Mailbox));
    new (host_mailbox_.data()) Mailbox;
    queues_.emplace_back(mailbox().times.front());
  }

  ~CudaGpu() override {
    teardown_scope_.emplace(info_.device, std::nothrow);
    cudaStreamSynchronize(side_stream_.get());
  }

  [[nodiscard]] const GpuInfo& info() const override { return info_; }

  void prepare(const GpuSetup& setup) override {
    const DeviceScope scope(info_.device);
    setup_ = setup;
    counting_.prepare(setup, limits_, stream());
    if (totals_.reserve((cells() + 1) * sizeof(std::uint64_t))) totals_are_zero_ = false;
    if (!totals_are_zero_) {
      check(cudaMemsetAsync(totals_.data(), 0, totals_.size(), stream()), "clear the totals");
      check(cudaMemsetAsync(grid_state(), 0, sizeof(support::GridState), stream()),
            "clear the totals");
      check(cudaStreamSynchronize(stream()), "clear the totals");
    }
    totals_are_zero_ = false;
    claiming_blocks_ = 0;
    while (queues_.size() < setup.staging_queues)
      queues_.emplace_back(mailbox().times.at(queues_.size()));
    for (unsigned queue = 0; queue < queues_.size(); ++queue)
      queues_[queue].prepare(queue < setup.staging_queues);
  }

  SharedHistogram& shared_histogram() override {
    if (shared_histogram_) return *shared_histogram_;
    const DeviceScope scope(info_.device);
    managed_.reserve(managed_bytes);
    support::advise_staying_on_host(managed_.data(), managed_.size(), info_.device);
    return shared_histogram_.emplace(
        *this, SharedMemory{managed_.data<std::uint64_t>(), &mailbox().control});
  }

  void arm_pages(std::uint64_t* pages, std::uint32_t page_count) override {
    const DeviceScope scope(info_.device);
    kernels::gpu::launch_arm_pages(pages, page_count, side_stream_.get());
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
    return std::min(std::uint64_t{counting_.kernel().threads()} << 16, std::uint64_t{4} << 30);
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
    counting_.kernel().launch(
        {.samples = setup_.staged ? queue.buffer_view() : counting_.at(samples.begin),
         .count = samples.size(),
         .times = queue.next_times(Activity::count, samples.size()),
         .table = {totals_.data<std::uint64_t>()}},
        samples.begin, blocks_for(samples.size(), setup_.staged ? link_blocks : ~0U),
        queue.stream());
    queue.mark_queued();
  }

  [[nodiscard]] unsigned claiming_blocks(std::uint64_t samples) const override {
    if (!setup_.over_link) return blocks_for(samples, ~0U);
    return blocks_for(samples, setup_.staged ? staged_blocks : link_blocks);
  }

  void launch_claiming(const support::Side& side, const support::StagingRing& ring) override {
    const DeviceScope scope(info_.device);
    claiming_blocks_ = claiming_blocks(side.list.all_items().size());
    block_logs_.reserve(logged_blocks() * sizeof(support::BlockLog));
    support::BlockSetup claiming{
        grid_state(),   side, ring, &mailbox().account, block_logs_.data<support::BlockLog>(),
        logged_blocks()};
    if (ring.buffers != nullptr) claiming.ring.buffers = ring_buffers_.device_view();
    counting_.kernel().launch({.samples = setup_.staged ? claiming.ring.buffers : counting_.at(0),
                               .claiming = claiming,
                               .times = queues_.front().next_times(Activity::count, 0),
                               .table = {totals_.data<std::uint64_t>()}},
                              0, claiming_blocks_, stream());
  }

  void publish(std::uint64_t* cells) override {
    const DeviceScope scope(info_.device);
    join_queues();
    kernels::gpu::launch_publish(totals_.data<std::uint64_t>(), cells, setup_.counting.cells, true,
                                 counting_.summing(),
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
      return support::is_complete(cudaStreamQuery(stream()));
    });
    for (LaunchQueue& queue : queues_) queue.mark_idle();
  }

  std::span<const std::uint64_t> collect(std::size_t first, const Poll& poll) override {
    const DeviceScope scope(info_.device);
    join_queues();
    const std::size_t piece = std::min(cells() - first, max_piece_cells);
    results_.reserve(piece * sizeof(std::uint64_t));
    kernels::gpu::launch_publish(totals_.data<std::uint64_t>() + first,
                                 results_.data<std::uint64_t>(), static_cast<std::uint32_t>(piece),
                                 false, counting_.summing(),
                                 queues_.front().next_times(Activity::merge, 0), stream());
    wait(poll);
    totals_are_zero_ = first + piece == cells();
    if (totals_are_zero_ && totals_.size() > max_kept_bytes) totals_.release();
    return {results_.data<std::uint64_t>(), piece};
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

  kernels::KeyExtent extent(const kernels::AnyKeyScan& scan, const std::byte* samples,
                            std::uint64_t count) override {
    return find_extent([&](kernels::KeyExtent* result) {
      kernels::gpu::launch_extent(scan, samples, count, result, limits_, stream());
    });
  }

  kernels::KeyExtent extent(const kernels::AnyKeyScan& scan,
                            const kernels::RecordLayout& record_layout, unsigned column) override {
    return find_extent([&](kernels::KeyExtent* result) {
      kernels::gpu::launch_column_extent(scan, counting_.upload(record_layout, stream()), column,
                                         record_layout.records(), result, limits_, stream());
    });
  }

 private:
  /// What is queued on the first queue from now on waits for the other queues.
  void join_queues() const {
    for (const LaunchQueue& queue : std::span(queues_).subspan(1)) queues_.front().follow(queue);
  }

  template <class Launcher>
  kernels::KeyExtent find_extent(const Launcher& launcher) {
    const DeviceScope scope(info_.device);
    kernels::KeyExtent* const result = &device_mailbox_.data<DeviceMailbox>()->extent;
    mailbox().extent = {};
    copy(result, &mailbox().extent, 1, stream());
    launcher(result);
    copy(&mailbox().extent, result, 1, stream());
    check(cudaStreamSynchronize(stream()), "find the range");
    return mailbox().extent;
  }

  [[nodiscard]] cudaStream_t stream() const { return queues_.front().stream(); }
  [[nodiscard]] std::size_t cells() const { return setup_.counting.cells; }
  [[nodiscard]] unsigned blocks_for(std::uint64_t samples, unsigned most) const {
    return counting_.kernel().blocks_for(samples * setup_.counting.sample_bytes, most);
  }
  [[nodiscard]] unsigned logged_blocks() const {
    return setup_.logs_blocks ? std::min(claiming_blocks_, max_logged_blocks) : 0;
  }
  [[nodiscard]] support::GridState* grid_state() const {
    return &device_mailbox_.data<DeviceMailbox>()->grid;
  }
  [[nodiscard]] Mailbox& mailbox() const { return *host_mailbox_.data<Mailbox>(); }

  template <class T>
  static void copy(T* to, const T* from, std::size_t count, cudaStream_t stream) {
    check(cudaMemcpyAsync(to, from, count * sizeof(T), cudaMemcpyDefault, stream), "copy memory");
  }

  std::optional<DeviceScope> teardown_scope_;  // first, so that it outlives the rest
  GpuInfo info_;
  kernels::gpu::DeviceLimits limits_;
  GpuSetup setup_;
  CudaKernels counting_;
  std::vector<LaunchQueue> queues_;
  support::Stream side_stream_ = support::make_stream(cudaStreamNonBlocking);
  CudaBuffer<Space::device> totals_;
  CudaBuffer<Space::device> device_mailbox_;
  CudaBuffer<Space::pinned> host_mailbox_;
  CudaBuffer<Space::pinned> results_;
  CudaBuffer<Space::pinned> block_logs_;
  CudaBuffer<Space::managed> managed_;
  support::PinnedPages ring_buffers_;
  std::optional<SharedHistogram> shared_histogram_;
  bool totals_are_zero_ = false;  // and the blocks' grid is fresh
  unsigned claiming_blocks_ = 0;
};

}  // namespace

std::unique_ptr<Gpu> open_cuda_gpu(GpuInfo info) {
  return std::make_unique<CudaGpu>(std::move(info));
}

}  // namespace cohist::engine
