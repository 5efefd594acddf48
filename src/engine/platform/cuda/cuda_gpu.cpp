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

// These fill a PCIe 5 link. More would keep the lanes from running side by side, and have more
// chunks under way, which blurs the progress that sizes the leases.
constexpr unsigned link_blocks = 16;

// A block that reads staged input spends about half of its time waiting for a copy.
constexpr unsigned staged_blocks = 2 * link_blocks;

// Each has 64 KiB of pinned memory for its log.
constexpr unsigned max_logged_blocks = 132;

/// Pinned memory for small messages to and from the device.
struct Mailbox {
  support::TeamAccount account;
  kernels::KeyExtent extent;
  std::uint64_t one = 1;
  Noticeboard board;
  std::array<std::array<support::Stamp, CudaLane::stamp_count>, max_lanes> stamps;
};

struct DeviceMailbox {
  support::BlockTeam team;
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
    lanes_.emplace_back(mailbox().stamps.front());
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
      check(cudaMemsetAsync(device_team(), 0, sizeof(support::BlockTeam), stream()),
            "clear the totals");
      check(cudaStreamSynchronize(stream()), "clear the totals");
    }
    totals_are_zero_ = false;
    claiming_blocks_ = 0;
    while (lanes_.size() < setup.staging_lanes)
      lanes_.emplace_back(mailbox().stamps.at(lanes_.size()));
    for (unsigned lane = 0; lane < lanes_.size(); ++lane)
      lanes_[lane].prepare(lane < setup.staging_lanes);
  }

  SharedPages& shared_pages() override {
    if (shared_pages_) return *shared_pages_;
    const DeviceScope scope(info_.device);
    managed_.reserve(managed_bytes);
    support::advise_staying_on_host(managed_.data(), managed_.size(), info_.device);
    return shared_pages_.emplace(*this,
                                 SharedMemory{managed_.data<std::uint64_t>(), &mailbox().board});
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

  unsigned in_flight(unsigned lane) override {
    if (lanes_[lane].is_known_idle()) return 0;
    const DeviceScope scope(info_.device);
    return lanes_[lane].in_flight();
  }

  std::byte* slot(unsigned lane) override { return lanes_[lane].slot(); }

  void launch(unsigned lane_index, support::Range samples) override {
    const DeviceScope scope(info_.device);
    CudaLane& lane = lanes_[lane_index];
    counting_.kernel().launch(
        {.samples = setup_.staged ? lane.slot_view() : counting_.at(samples.begin),
         .count = samples.size(),
         .stamp = lane.next_stamp(Activity::count, samples.size()),
         .table = {totals_.data<std::uint64_t>()}},
        samples.begin, blocks_for(samples.size(), setup_.staged ? link_blocks : ~0U),
        lane.stream());
    lane.mark_queued();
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
        device_team(),  side, ring, &mailbox().account, block_logs_.data<support::BlockLog>(),
        logged_blocks()};
    if (ring.buffers != nullptr) claiming.ring.buffers = ring_buffers_.device_view();
    counting_.kernel().launch({.samples = setup_.staged ? claiming.ring.buffers : counting_.at(0),
                               .claiming = claiming,
                               .stamp = lanes_.front().next_stamp(Activity::count, 0),
                               .table = {totals_.data<std::uint64_t>()}},
                              0, claiming_blocks_, stream());
  }

  void publish(std::uint64_t* cells) override {
    const DeviceScope scope(info_.device);
    join_lanes();
    kernels::gpu::launch_publish(totals_.data<std::uint64_t>(), cells, setup_.counting.cells, true,
                                 counting_.summing(), lanes_.front().next_stamp(Activity::merge, 0),
                                 stream());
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
    for (CudaLane& lane : lanes_) lane.mark_idle();
  }

  std::span<const std::uint64_t> collect(std::size_t first, const Poll& poll) override {
    const DeviceScope scope(info_.device);
    join_lanes();
    const std::size_t piece = std::min(cells() - first, max_piece_cells);
    results_.reserve(piece * sizeof(std::uint64_t));
    kernels::gpu::launch_publish(totals_.data<std::uint64_t>() + first,
                                 results_.data<std::uint64_t>(), static_cast<std::uint32_t>(piece),
                                 false, counting_.summing(),
                                 lanes_.front().next_stamp(Activity::merge, 0), stream());
    wait(poll);
    totals_are_zero_ = first + piece == cells();
    if (totals_are_zero_ && totals_.size() > max_kept_bytes) totals_.release();
    return {results_.data<std::uint64_t>(), piece};
  }

  GpuLog log() override {
    GpuLog log;
    for (CudaLane& lane : lanes_) {
      const std::vector<Launch>& launches = lane.launches();
      log.launches.insert(log.launches.end(), launches.begin(), launches.end());
    }
    if (claiming_blocks_ > 0) log.team = mailbox().account;
    log.blocks = {block_logs_.data<support::BlockLog>(), logged_blocks()};
    return log;
  }

  void abandon() noexcept override {
    const DeviceScope scope(info_.device, std::nothrow);
    totals_are_zero_ = false;
    if (claiming_blocks_ > 0) {
      // A copy engine does this, so it need not wait for the blocks that it is to stop.
      cudaMemcpyAsync(&device_team()->book.cancelled, &mailbox().one, sizeof(std::uint64_t),
                      cudaMemcpyHostToDevice, side_stream_.get());
      cudaStreamSynchronize(side_stream_.get());
    }
    for (CudaLane& lane : lanes_) {
      cudaStreamSynchronize(lane.stream());
      lane.mark_idle();
    }
    cudaGetLastError();
  }

  kernels::KeyExtent extent(const kernels::AnyKeyScan& scan, const std::byte* samples,
                            std::uint64_t count) override {
    return find_extent([&](kernels::KeyExtent* result) {
      kernels::gpu::launch_extent(scan, samples, count, result, limits_, stream());
    });
  }

  kernels::KeyExtent extent(const kernels::AnyKeyScan& scan, const kernels::Recipe& recipe,
                            unsigned column) override {
    return find_extent([&](kernels::KeyExtent* result) {
      kernels::gpu::launch_column_extent(scan, counting_.upload(recipe, stream()), column,
                                         recipe.records(), result, limits_, stream());
    });
  }

 private:
  /// What is queued on the first lane from now on waits for the other lanes.
  void join_lanes() const {
    for (const CudaLane& lane : std::span(lanes_).subspan(1)) lanes_.front().follow(lane);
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

  [[nodiscard]] cudaStream_t stream() const { return lanes_.front().stream(); }
  [[nodiscard]] std::size_t cells() const { return setup_.counting.cells; }
  [[nodiscard]] unsigned blocks_for(std::uint64_t samples, unsigned most) const {
    return counting_.kernel().blocks_for(samples * setup_.counting.sample_bytes, most);
  }
  [[nodiscard]] unsigned logged_blocks() const {
    return setup_.logs_blocks ? std::min(claiming_blocks_, max_logged_blocks) : 0;
  }
  [[nodiscard]] support::BlockTeam* device_team() const {
    return &device_mailbox_.data<DeviceMailbox>()->team;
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
  CudaCounting counting_;
  std::vector<CudaLane> lanes_;
  support::Stream side_stream_ = support::make_stream(cudaStreamNonBlocking);
  CudaBuffer<Space::device> totals_;
  CudaBuffer<Space::device> device_mailbox_;
  CudaBuffer<Space::pinned> host_mailbox_;
  CudaBuffer<Space::pinned> results_;
  CudaBuffer<Space::pinned> block_logs_;
  CudaBuffer<Space::managed> managed_;
  support::PinnedPages ring_buffers_;
  std::optional<SharedPages> shared_pages_;
  bool totals_are_zero_ = false;  // and the blocks' team is fresh
  unsigned claiming_blocks_ = 0;
};

}  // namespace

std::unique_ptr<Gpu> open_cuda_gpu(GpuInfo info) {
  return std::make_unique<CudaGpu>(std::move(info));
}

}  // namespace cohist::engine
