#include <optional>

#include "support/cuda/arm_pages.hpp"
#include "support/cuda/driver.hpp"
#include "support/cuda/owners.hpp"
#include "support/partitioner/kernel_host.hpp"
#include "support/waiting.hpp"

namespace cohist::support {
namespace {

constexpr std::size_t managed_bytes = std::size_t{4} << 20;

/// Copied to the device before each run, since a caller's kernel may not leave its grid fresh.
struct Briefing {
  GridState grid;
  BlockSetup setup;
};

/// In pinned memory.
struct Mailbox {
  ControlBlock control;
  Briefing briefing;
  GridAccount account;
  std::uint64_t one = 1;
};

class CudaKernelHost final : public KernelHost {
 public:
  explicit CudaKernelHost(int device) : device_(device) {
    if (attribute(cudaDevAttrConcurrentManagedAccess) == 0) {
      throw DeviceError("this GPU cannot use managed memory while the CPU does");
    }
    briefing_.reserve(sizeof(Briefing));
    mailbox_.reserve(sizeof(Mailbox));
    new (mailbox_.data()) Mailbox;
  }

  ~CudaKernelHost() override {
    teardown_scope_.emplace(device_, std::nothrow);
    cudaStreamSynchronize(side_stream_.get());
  }

  [[nodiscard]] unsigned multiprocessors() const override {
    return attribute(cudaDevAttrMultiProcessorCount);
  }

  SharedMemory shared_memory() override {
    const DeviceScope scope(device_);
    managed_.reserve(managed_bytes);
    advise_staying_on_host(managed_.data(), managed_bytes, device_);
    return {{managed_.data<std::uint64_t>(), managed_bytes / sizeof(std::uint64_t)},
            &mailbox().control};
  }

  void arm_pages(std::uint64_t* pages, std::uint32_t page_count) override {
    const DeviceScope scope(device_);
    launch_arm_pages(pages, page_count, side_stream_.get());
  }

  void wait_for_arming() override {
    const DeviceScope scope(device_);
    check(cudaStreamSynchronize(side_stream_.get()), "prepare the shared pages");
  }

  void start(const Side& side, const Launcher& launch) override {
    const DeviceScope scope(device_);
    mailbox().account = {};
    mailbox().briefing.setup = {
        .grid = &briefing()->grid, .side = side, .account = &mailbox().account};
    check(cudaMemcpyAsync(briefing(), &mailbox().briefing, sizeof(Briefing), cudaMemcpyHostToDevice,
                          stream_.get()),
          "brief the blocks");
    check(cudaEventRecord(began_.get(), stream_.get()), "time the kernel");
    launch(&briefing()->setup, stream_.get());
    check(cudaGetLastError(), "launch your kernel");
    check(cudaEventRecord(ended_.get(), stream_.get()), "time the kernel");
  }

  Outcome wait() override {
    const DeviceScope scope(device_);
    wait_until([this] { return is_complete(cudaEventQuery(ended_.get())); });
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, began_.get(), ended_.get()), "time the kernel");
    return {mailbox().account, milliseconds * 1e-3};
  }

  void abandon() noexcept override {
    const DeviceScope scope(device_, std::nothrow);
    cudaEventSynchronize(began_.get());  // or the briefing could undo the cancellation
    // A copy engine does this, so it need not wait for the blocks that it is to stop.
    cudaMemcpyAsync(&briefing()->grid.book.cancelled, &mailbox().one, sizeof(std::uint64_t),
                    cudaMemcpyHostToDevice, side_stream_.get());
    cudaStreamSynchronize(side_stream_.get());
    cudaStreamSynchronize(stream_.get());
    cudaGetLastError();
  }

 private:
  [[nodiscard]] unsigned attribute(cudaDeviceAttr which) const {
    int value = 0;
    check(cudaDeviceGetAttribute(&value, which, device_), "describe the GPU");
    return static_cast<unsigned>(value);
  }
  [[nodiscard]] Mailbox& mailbox() const { return *mailbox_.data<Mailbox>(); }
  [[nodiscard]] Briefing* briefing() const { return briefing_.data<Briefing>(); }

  std::optional<DeviceScope> teardown_scope_;  // first, so that it outlives the rest
  int device_;
  Stream stream_ = make_stream();
  Stream side_stream_ = make_stream(cudaStreamNonBlocking);
  Event began_ = make_event(cudaEventDefault);
  Event ended_ = make_event(cudaEventDefault);
  CudaBuffer<Space::device> briefing_;
  CudaBuffer<Space::pinned> mailbox_;
  CudaBuffer<Space::managed> managed_;
};

}  // namespace

std::unique_ptr<KernelHost> open_kernel_host(int device) {
  count_devices();
  const DeviceScope scope(device);
  return std::make_unique<CudaKernelHost>(device);
}

}  // namespace cohist::support
