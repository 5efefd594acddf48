#include "src/engine/cuda_gpu.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "kernels/gpu/launch.hpp"
#include "support/cuda_driver.hpp"
#include "support/cuda_owners.hpp"
#include "support/pages.hpp"
#include "support/waiting.hpp"

namespace cohist::engine {
namespace {

using kernels::gpu::LeaseState;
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

struct Lane {
  // A blocking stream, so that launches wait for whatever the caller queued on the default stream.
  support::Stream stream = support::make_stream();
  std::array<support::Event, lane_depth> done{support::make_event(), support::make_event()};
  std::uint64_t launched = 0;
  std::uint64_t finished = 0;
  support::Pages slots;
  support::Registration registration;
};

/// Pinned memory for small messages to and from the device.
struct Mailbox {
  LeaseState leases;
  kernels::KeyExtent extent;
  std::uint64_t one = 1;
  support::Status cpu_status;
  support::Status gpu_status;
};

class CudaGpu final : public Gpu {
 public:
  explicit CudaGpu(GpuInfo info) : info_(std::move(info)) {
    cudaFuncAttributes attributes{};
    check(cudaFuncGetAttributes(&attributes, kernels::gpu::publish_kernel(false)),
          "find kernels for this GPU in this build");
    int shared_bytes = 0;
    check(cudaDeviceGetAttribute(&shared_bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin,
                                 info_.device),
          "describe the GPU");
    limits_ = {static_cast<unsigned>(info_.multiprocessors),
               static_cast<std::size_t>(shared_bytes)};
    lanes_.emplace_back();
    device_mailbox_.reserve(sizeof(Mailbox));
    host_mailbox_.reserve(sizeof(Mailbox));
    new (host_mailbox_.data()) Mailbox;
  }

  ~CudaGpu() override { teardown_scope_.emplace(info_.device, std::nothrow); }

  [[nodiscard]] const GpuInfo& info() const override { return info_; }

  void prepare(const GpuSetup& setup) override {
    const DeviceScope scope(info_.device);
    const bool same_kernel = kernel_ && setup.binning == setup_.binning &&
                             setup.counting.swap_bytes == setup_.counting.swap_bytes &&
                             setup.blocks == setup_.blocks &&
                             setup.block_threads == setup_.block_threads;
    setup_ = setup;
    if (!same_kernel) {
      kernel_.reset();
      kernel_.emplace(with_device_tables(), limits_, setup.blocks, setup.block_threads);
    }
    if (totals_.reserve((cells() + 1) * sizeof(std::uint64_t))) totals_are_zero_ = false;
    if (!totals_are_zero_) {
      check(cudaMemsetAsync(totals_.data(), 0, totals_.size(), stream()), "clear the totals");
      check(cudaStreamSynchronize(stream()), "clear the totals");
    }
    totals_are_zero_ = false;
    claiming_ = false;
    if (lanes_.size() < setup.lanes) lanes_.resize(setup.lanes);
    for (Lane& lane : std::span(lanes_).first(setup.staged ? setup.lanes : 0)) {
      if (lane.registration) continue;
      lane.slots = support::Pages(lane_depth * slot_bytes);
      lane.registration = support::register_pages(lane.slots.data(), lane.slots.size());
    }
  }

  SharedPages shared_pages() override {
    const DeviceScope scope(info_.device);
    const std::size_t histogram_bytes = cells() * sizeof(std::uint64_t);
    if (managed_.reserve(shared_counter_bytes + histogram_bytes)) managed_is_advised_ = false;
    if (!managed_is_advised_) {
      support::advise_staying_on_host(managed_.data(), managed_.size(), info_.device);
      managed_is_advised_ = true;
    }
    *managed_.data<std::uint64_t>() = 0;
    mailbox().cpu_status = mailbox().gpu_status = {};
    return {managed_.data<std::uint64_t>(), shared_histogram(), &mailbox().cpu_status,
            &mailbox().gpu_status};
  }

  const std::byte* view(const std::byte* pinned) override {
    const DeviceScope scope(info_.device);
    return support::device_view(pinned);
  }

  [[nodiscard]] std::uint64_t max_launch_bytes() const override {
    return std::min(std::uint64_t{kernel_->threads()} << 16, std::uint64_t{4} << 30);
  }

  unsigned in_flight(unsigned lane_index) override {
    Lane& lane = lanes_[lane_index];
    if (lane.finished == lane.launched) return 0;
    const DeviceScope scope(info_.device);
    while (lane.finished < lane.launched &&
           support::is_complete(cudaEventQuery(lane.done[lane.finished % lane_depth].get()))) {
      ++lane.finished;
    }
    return static_cast<unsigned>(lane.launched - lane.finished);
  }

  std::byte* slot(unsigned lane) override {
    return lanes_[lane].slots.data() + lanes_[lane].launched % lane_depth * slot_bytes;
  }

  void launch(unsigned lane_index, const std::byte* samples, std::uint64_t count) override {
    const DeviceScope scope(info_.device);
    Lane& lane = lanes_[lane_index];
    kernel_->launch({.samples = setup_.staged ? support::device_view(samples) : samples,
                     .count = count,
                     .totals = totals_.data<std::uint64_t>()},
                    count * setup_.counting.sample_bytes, most_blocks(), lane.stream.get());
    check(cudaEventRecord(lane.done[lane.launched % lane_depth].get(), lane.stream.get()),
          "record an event");
    ++lane.launched;
  }

  void launch_claiming(const std::byte* samples, const support::Side& side) override {
    const DeviceScope scope(info_.device);
    LeaseState* const leases = &device_mailbox_.data<Mailbox>()->leases;
    claiming_ = true;
    mailbox().leases = {};
    // A block's first claim would idle the GPU for a page fault, 1% of even a large run.
    if (!side.terms.alone && side.list.chunks() > 8 * side.terms.first)
      mailbox().leases.book.open(side);
    copy(leases, &mailbox().leases, 1, stream());
    check(cudaEventRecord(leases_ready_.get(), stream()), "record an event");
    kernel_->launch({.samples = samples,
                     .leases = leases,
                     .side = side,
                     .totals = totals_.data<std::uint64_t>()},
                    side.list.items({0, side.list.chunks()}).size() * setup_.counting.sample_bytes,
                    most_blocks(), stream());
  }

  [[nodiscard]] Account claimed() const override {
    LeaseState& leases = mailbox().leases;
    if (leases.book.stalled.load() != 0) {
      throw DeviceError(
          "GPU blocks gave up waiting for the shared worklist; try the host worklist");
    }
    return {leases.samples_counted.load(), leases.book.leases()};
  }

  void publish() override {
    const DeviceScope scope(info_.device);
    kernels::gpu::launch_publish(totals_.data<std::uint64_t>(), shared_histogram(),
                                 setup_.counting.cells, true, stream());
    totals_are_zero_ = true;
    if (claiming_) copy(&mailbox().leases, &device_mailbox_.data<Mailbox>()->leases, 1, stream());
  }

  void wait(const Poll& poll) override {
    const DeviceScope scope(info_.device);
    support::wait_until([&] {
      poll();
      return support::is_complete(cudaStreamQuery(stream()));
    });
    for (Lane& lane : lanes_) lane.finished = lane.launched;
  }

  void collect(std::uint64_t* totals, const Poll& poll) override {
    const DeviceScope scope(info_.device);
    for (const Lane& lane : std::span(lanes_).subspan(1)) {
      if (lane.finished == lane.launched) continue;
      check(cudaStreamWaitEvent(stream(), lane.done[(lane.launched - 1) % lane_depth].get()),
            "order the streams");
    }
    results_.reserve(std::min(cells(), max_piece_cells) * sizeof(std::uint64_t));
    const std::uint64_t* const results = results_.data<std::uint64_t>();
    for (std::size_t first = 0; first < cells(); first += max_piece_cells) {
      const std::size_t piece = std::min(cells() - first, max_piece_cells);
      kernels::gpu::launch_publish(totals_.data<std::uint64_t>() + first,
                                   results_.data<std::uint64_t>(),
                                   static_cast<std::uint32_t>(piece), false, stream());
      wait(poll);
      for (std::size_t cell = 0; cell < piece; ++cell) totals[first + cell] += results[cell];
    }
    totals_are_zero_ = true;
    if (totals_.size() > max_kept_bytes) totals_.release();
  }

  void abandon() noexcept override {
    const DeviceScope scope(info_.device, std::nothrow);
    totals_are_zero_ = false;
    if (claiming_) {
      // A copy engine does this, so it need not wait for the blocks that it is to stop.
      cudaStreamWaitEvent(cancel_stream_.get(), leases_ready_.get());
      cudaMemcpyAsync(&device_mailbox_.data<Mailbox>()->leases.book.cancelled, &mailbox().one,
                      sizeof(std::uint64_t), cudaMemcpyHostToDevice, cancel_stream_.get());
      cudaStreamSynchronize(cancel_stream_.get());
    }
    for (Lane& lane : lanes_) {
      cudaStreamSynchronize(lane.stream.get());
      lane.finished = lane.launched;
    }
    cudaGetLastError();
  }

  kernels::KeyExtent extent(const kernels::AnyKeyScan& scan, const std::byte* samples,
                            std::uint64_t count) override {
    const DeviceScope scope(info_.device);
    kernels::KeyExtent* const result = &device_mailbox_.data<Mailbox>()->extent;
    mailbox().extent = {};
    copy(result, &mailbox().extent, 1, stream());
    kernels::gpu::launch_extent(scan, samples, count, result, limits_, stream());
    copy(&mailbox().extent, result, 1, stream());
    check(cudaStreamSynchronize(stream()), "find the range");
    return mailbox().extent;
  }

 private:
  [[nodiscard]] cudaStream_t stream() const { return lanes_.front().stream.get(); }
  [[nodiscard]] std::size_t cells() const { return setup_.counting.cells; }
  [[nodiscard]] unsigned most_blocks() const {
    return setup_.staged || (claiming_ && setup_.over_link) ? link_blocks : ~0U;
  }
  [[nodiscard]] Mailbox& mailbox() const { return *host_mailbox_.data<Mailbox>(); }
  [[nodiscard]] std::uint64_t* shared_histogram() const {
    return managed_.data<std::uint64_t>() + shared_counter_bytes / sizeof(std::uint64_t);
  }

  template <class T>
  static void copy(T* to, const T* from, std::size_t count, cudaStream_t stream) {
    check(cudaMemcpyAsync(to, from, count * sizeof(T), cudaMemcpyDefault, stream), "copy memory");
  }

  template <class T>
  void upload(const T*& table, std::span<const std::byte> bytes, CudaBuffer<Space::device>& room) {
    room.reserve(bytes.size());
    copy(room.data(), bytes.data(), bytes.size(), stream());
    check(cudaStreamSynchronize(stream()), "copy the edges");
    table = room.data<T>();
  }

  kernels::Counting with_device_tables() {
    kernels::Counting counting = setup_.counting;
    std::visit(
        [&](auto& binner) {
          if constexpr (requires { binner.thresholds; }) {
            upload(binner.thresholds, setup_.binning->thresholds, thresholds_);
          }
          if constexpr (requires { binner.guide; }) {
            upload(binner.guide, setup_.binning->guide, guide_);
          }
        },
        counting.binner);
    return counting;
  }

  std::optional<DeviceScope> teardown_scope_;  // first, so that it outlives the rest
  GpuInfo info_;
  kernels::gpu::DeviceLimits limits_;
  GpuSetup setup_;
  std::optional<kernels::gpu::CountKernel> kernel_;
  std::vector<Lane> lanes_;
  support::Stream cancel_stream_ = support::make_stream(cudaStreamNonBlocking);
  support::Event leases_ready_ = support::make_event();
  CudaBuffer<Space::device> totals_;
  CudaBuffer<Space::device> thresholds_;
  CudaBuffer<Space::device> guide_;
  CudaBuffer<Space::device> device_mailbox_;
  CudaBuffer<Space::pinned> host_mailbox_;
  CudaBuffer<Space::pinned> results_;
  CudaBuffer<Space::managed> managed_;
  bool totals_are_zero_ = false;
  bool managed_is_advised_ = false;
  bool claiming_ = false;
};

}  // namespace

std::unique_ptr<Gpu> open_cuda_gpu(GpuInfo info) {
  return std::make_unique<CudaGpu>(std::move(info));
}

}  // namespace cohist::engine
