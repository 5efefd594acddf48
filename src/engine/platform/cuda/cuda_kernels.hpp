#pragma once

#include <array>
#include <memory>
#include <optional>

#include "kernels/gpu/launch.hpp"
#include "src/engine/platform/platform.hpp"
#include "support/cuda/owners.hpp"

namespace cohist::engine {

/// The counting kernel of a run, with what it needs in device memory. What the last run used is
/// kept. The device must be current.
class CudaKernels {
 public:
  void prepare(const GpuSetup& setup, const kernels::gpu::DeviceLimits& limits,
               cudaStream_t stream);

  [[nodiscard]] const kernels::gpu::CountKernel& kernel() const { return *kernel_; }
  [[nodiscard]] kernels::Summing summing() const { return summing_; }

  /// Where the GPU sees a sample that is not staged. Null for records.
  [[nodiscard]] const std::byte* at(std::uint64_t sample) const {
    return samples_ == nullptr ? nullptr : samples_ + sample * last_.counting.sample_bytes;
  }

  /// Gives a copy in device memory, which lasts until the next.
  [[nodiscard]] const kernels::RecordLayout* upload(const kernels::RecordLayout& record_layout,
                                                    cudaStream_t stream);

 private:
  using Buffer = support::CudaBuffer<support::Space::device>;

  /// A binning's tables.
  struct DeviceAxis {
    void load(const std::shared_ptr<const Binning>& wanted, cudaStream_t stream);

    std::shared_ptr<const Binning> binning;
    kernels::AnyBinner binner;
    Buffer thresholds;
    Buffer guide;
    Buffer slot_of_cell;
  };

  void prepare_for_records(const GpuSetup& setup, const kernels::gpu::DeviceLimits& limits,
                           cudaStream_t stream);

  GpuSetup last_;
  std::optional<kernels::gpu::CountKernel> kernel_;
  kernels::Summing summing_ = kernels::Summing::counts;
  const std::byte* samples_ = nullptr;
  std::array<DeviceAxis, max_axes> axes_;
  Buffer record_layout_;
};

}  // namespace cohist::engine
