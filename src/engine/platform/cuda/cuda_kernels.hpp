#pragma once

#include <array>
#include <memory>
#include <optional>
#include <tuple>

#include "kernels/gpu/launch.hpp"
#include "src/engine/platform/platform.hpp"
#include "support/cuda/owners.hpp"

namespace cohist::engine {

/// The kernel of a run, with what it needs in device memory. What the last run used is kept. The
/// device must be current.
class CudaKernels {
 public:
  CudaKernels(const kernels::gpu::DeviceLimits& limits, cudaStream_t stream)
      : limits_(limits), stream_(stream) {}

  void prepare(const Job& job, const GpuKernel& kernel);

  [[nodiscard]] const kernels::gpu::LoadedKernel& kernel() const { return *current_; }

  /// Where the GPU sees a contiguous sample that is not staged. Null for records.
  [[nodiscard]] const std::byte* at(std::uint64_t sample) const {
    return samples_ == nullptr ? nullptr : samples_ + sample * sample_bytes_;
  }

 private:
  using Buffer = support::CudaBuffer<support::Space::device>;

  /// A binning's tables.
  struct DeviceAxis {
    std::shared_ptr<const Binning> binning;
    kernels::AnyBinner binner;
    Buffer thresholds;
    Buffer guide;  // or the table of labels
    Buffer slot_of_cell;
    bool has_slots = false;  // which only records need
  };

  /// All that a kernel for contiguous samples depends on, beside the first axis.
  using Choices = std::tuple<bool, Kernel, std::optional<unsigned>, std::optional<unsigned>>;

  template <class T>
  const T* copy_to(Buffer& room, Bytes bytes);
  template <class T>
  void move_to(Buffer& room, const T*& table, std::size_t count) {
    table = copy_to<T>(room, std::as_bytes(std::span(table, count)));
  }
  void load(const Job& job, const CountSamples& task);
  void load(const Job& job, const CountRecords& task);
  void load(const Job& job, const FindExtent& task);
  void load(const Job& job, const SiftSamples& task);
  void load(const Job& job, const SelectRows& task);
  void load_values(kernels::ValueStage& stage, std::size_t groups);
  void load_axis(std::size_t index, const std::shared_ptr<const Binning>& binning);
  [[nodiscard]] const kernels::RecordLayout* upload(kernels::RecordLayout& records, Memory memory);

  kernels::gpu::DeviceLimits limits_;
  cudaStream_t stream_;
  std::optional<kernels::gpu::LoadedKernel> for_samples_;  // kept, since loading takes microseconds
  Choices choices_;
  std::optional<kernels::gpu::LoadedKernel> current_;
  const std::byte* samples_ = nullptr;
  std::size_t sample_bytes_ = 1;
  std::array<DeviceAxis, max_axes> axes_;
  Buffer records_;
  Buffer first_brackets_;
  Buffer brackets_;
  Buffer quantiles_;
  Buffer ragged_;
  Buffer filled_;
  Buffer centres_;
  bool has_copied_ = false;  // since the stream was last waited for here
};

}  // namespace cohist::engine
