#include "support/cuda/grid_device.hpp"

#include <optional>

#include "support/cuda/driver.hpp"
#include "support/cuda/owners.hpp"

namespace cohist::support {
namespace {

// CUDA says only whether there is a watchdog. The strictest known, on Windows, allows this long.
constexpr std::uint64_t shortest_watchdog_nanoseconds = 2'000'000'000;

class CudaGridDevice final : public GridDevice {
 public:
  CudaGridDevice(int device, cudaStream_t stream)
      : device_(device),
        own_stream_(stream == nullptr ? make_stream() : nullptr),
        stream_(stream == nullptr ? own_stream_.get() : stream) {}

  ~CudaGridDevice() override { teardown_scope_.emplace(device_, std::nothrow); }

  [[nodiscard]] unsigned multiprocessors() const override {
    return static_cast<unsigned>(device_attribute(cudaDevAttrMultiProcessorCount, device_));
  }

  [[nodiscard]] std::uint64_t watchdog_nanoseconds() const override {
    return has_watchdog_ ? shortest_watchdog_nanoseconds : 0;
  }

  [[nodiscard]] CUstream_st* stream() const override { return stream_; }

  void* reserve(Buffer buffer, std::size_t bytes) override {
    const DeviceScope scope(device_);
    const auto reserved = [bytes](auto& memory) {
      memory.reserve(bytes);
      return memory.data();
    };
    switch (buffer) {
      case Buffer::counters:
        advise_staying_on_host(reserved(counters_), bytes, device_);
        return counters_.data();
      case Buffer::mailbox:
        return reserved(mailbox_);
      case Buffer::logs:
        return reserved(logs_);
      case Buffer::state:
        return reserved(state_);
      default:
        return reserved(kept_workers_);
    }
  }

  /// A copy engine does this, so it need not wait for a multiprocessor.
  void write(void* device, const void* pinned, std::size_t bytes) override {
    const DeviceScope scope(device_);
    check(cudaMemcpyAsync(device, pinned, bytes, cudaMemcpyHostToDevice, side_stream_.get()),
          "write to the blocks");
    check(cudaStreamSynchronize(side_stream_.get()), "write to the blocks");
  }

  void launch(const std::function<void()>& queue_kernel) override {
    const DeviceScope scope(device_);
    queue_kernel();
    check(cudaGetLastError(), "launch your kernel");
  }

  bool is_idle() override {
    const DeviceScope scope(device_);
    return is_complete(cudaStreamQuery(stream_));
  }

  void drain() noexcept override {
    const DeviceScope scope(device_, std::nothrow);
    cudaStreamSynchronize(stream_);
    cudaGetLastError();
  }

 private:
  std::optional<DeviceScope> teardown_scope_;  // first, so that it outlives the rest
  int device_;
  bool has_watchdog_ = device_attribute(cudaDevAttrKernelExecTimeout, device_) != 0;
  Stream own_stream_;
  cudaStream_t stream_;
  Stream side_stream_ = make_stream(cudaStreamNonBlocking);
  CudaBuffer<Space::managed> counters_;
  CudaBuffer<Space::pinned> mailbox_;
  CudaBuffer<Space::pinned> logs_;
  CudaBuffer<Space::device> state_;
  CudaBuffer<Space::device> kept_workers_;
};

}  // namespace

std::unique_ptr<GridDevice> make_grid_device(int device, CUstream_st* stream) {
  return std::make_unique<CudaGridDevice>(device, stream);
}

std::unique_ptr<GridDevice> open_grid_device(int device) {
  count_devices();
  const DeviceScope scope(device);
  if (device_attribute(cudaDevAttrConcurrentManagedAccess, device) == 0)
    throw DeviceError("this GPU cannot use managed memory while the CPU does");
  return make_grid_device(device, nullptr);
}

}  // namespace cohist::support
