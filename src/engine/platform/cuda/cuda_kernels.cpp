#include "src/engine/platform/cuda/cuda_kernels.hpp"

#include <span>

namespace cohist::engine {
namespace {

/// Waits, because launches on other streams read it too.
template <class T>
const T* copy_to(support::CudaBuffer<support::Space::device>& room, Bytes bytes,
                 cudaStream_t stream) {
  if (bytes.empty()) return nullptr;
  room.reserve(bytes.size());
  support::check(
      cudaMemcpyAsync(room.data(), bytes.data(), bytes.size(), cudaMemcpyDefault, stream),
      "copy the edges");
  support::check(cudaStreamSynchronize(stream), "copy the edges");
  return room.data<T>();
}

}  // namespace

void CudaKernels::DeviceAxis::load(const std::shared_ptr<const Binning>& wanted,
                                   cudaStream_t stream) {
  if (binning == wanted) return;
  binning.reset();
  binner = wanted->binner;
  std::visit(
      [&]<class Binner>(Binner& typed) {
        if constexpr (requires { typed.thresholds; }) {
          typed.thresholds = copy_to<typename Binner::Bits>(thresholds, wanted->thresholds, stream);
        }
        if constexpr (requires { typed.guide; }) {
          typed.guide = copy_to<kernels::Cell>(guide, wanted->guide, stream);
        }
      },
      binner);
  copy_to<kernels::Cell>(slot_of_cell, std::as_bytes(std::span(wanted->slot_of_cell)), stream);
  binning = wanted;
}

void CudaKernels::prepare(const GpuSetup& setup, const kernels::gpu::DeviceLimits& limits,
                          cudaStream_t stream) {
  const bool same_kernel = setup.record_layout == nullptr && last_.record_layout == nullptr &&
                           setup.binnings.front() == axes_.front().binning &&
                           setup.counting.swap_bytes == last_.counting.swap_bytes &&
                           setup.kernel == last_.kernel && setup.blocks == last_.blocks &&
                           setup.block_threads == last_.block_threads;
  if (!same_kernel) kernel_.reset();
  last_ = setup;
  for (std::size_t axis = 0; axis < setup.binnings.size(); ++axis) {
    axes_[axis].load(setup.binnings[axis], stream);
  }
  if (setup.record_layout != nullptr) return prepare_for_records(setup, limits, stream);
  summing_ = kernels::Summing::counts;
  samples_ = setup.pinned ? support::device_view(setup.samples) : setup.samples;
  if (kernel_) return;
  kernels::Counting counting = setup.counting;
  counting.binner = axes_.front().binner;
  kernel_.emplace(counting, limits, setup.kernel, setup.blocks, setup.block_threads);
}

void CudaKernels::prepare_for_records(const GpuSetup& setup,
                                      const kernels::gpu::DeviceLimits& limits,
                                      cudaStream_t stream) {
  kernels::RecordLayout record_layout = *setup.record_layout;
  summing_ = record_layout.summing;
  samples_ = nullptr;
  for (unsigned axis = 0; axis < record_layout.axis_count; ++axis) {
    kernels::AxisStage& stage = record_layout.axes[axis];
    stage.binner = axes_[axis].binner;
    if (stage.slot_of_cell != nullptr) {
      stage.slot_of_cell = axes_[axis].slot_of_cell.data<kernels::Cell>();
    }
  }
  for (std::size_t index = 0; setup.pinned && index < record_layout.operand_count(); ++index) {
    record_layout.operands[index].data = support::device_view(record_layout.operands[index].data);
  }
  kernel_.emplace(record_layout, upload(record_layout, stream), limits, setup.blocks,
                  setup.block_threads);
}

const kernels::RecordLayout* CudaKernels::upload(const kernels::RecordLayout& record_layout,
                                                 cudaStream_t stream) {
  return copy_to<kernels::RecordLayout>(record_layout_, std::as_bytes(std::span(&record_layout, 1)),
                                        stream);
}

}  // namespace cohist::engine
