#include "src/engine/platform/cuda/cuda_kernels.hpp"

#include <span>
#include <type_traits>
#include <utility>

namespace cohist::engine {

template <class T>
const T* CudaKernels::copy_to(Buffer& room, Bytes bytes) {
  if (bytes.empty()) return nullptr;
  room.reserve(bytes.size());
  // The driver has read pageable memory by the time that this returns.
  support::check(
      cudaMemcpyAsync(room.data(), bytes.data(), bytes.size(), cudaMemcpyDefault, stream_),
      "copy a kernel's tables");
  has_copied_ = true;
  return room.data<T>();
}

void CudaKernels::prepare(const Job& job, const GpuKernel& kernel) {
  samples_ = nullptr;
  if (const auto* const samples = std::get_if<Samples>(&job.input.arrays)) {
    samples_ = static_cast<const std::byte*>(samples->data);
    if (job.input.location.memory == Memory::pinned) samples_ = support::device_view(samples_);
    sample_bytes_ = size_of(samples->type);
  }
  std::visit([&](const auto& task) { load(job, task); }, kernel);
  // Launches on the first queue follow the copies anyway.
  if (job.plan.staging_queues() > 1 && std::exchange(has_copied_, false))
    support::check(cudaStreamSynchronize(stream_), "copy a kernel's tables");
}

void CudaKernels::load(const Job& job, const CountSamples& task) {
  const Options& options = job.options();
  kernels::Counting counting = task.binning->counting_of(std::get<Samples>(job.input.arrays));
  const Choices choices{counting.swap_bytes, job.settings.kernel, options.blocks,
                        options.block_threads};
  if (std::exchange(choices_, choices) != choices) for_samples_.reset();
  load_axis(0, task.binning);
  counting.binner = axes_.front().binner;
  if (!for_samples_ || !for_samples_->take_binner(counting)) {
    for_samples_.emplace(counting, limits_, job.settings.kernel, options.blocks,
                         options.block_threads);
  }
  current_ = for_samples_;
}

void CudaKernels::load(const Job& job, const CountRecords& task) {
  auto records = std::get<kernels::RecordLayout>(job.input.arrays);
  for (unsigned axis = 0; axis < records.axis_count; ++axis) {
    load_axis(axis, task.binnings[axis]);
    kernels::AxisStage& stage = records.axes[axis];
    stage.binner = axes_[axis].binner;
    if (stage.labels.entries != nullptr)
      stage.labels.entries = axes_[axis].guide.data<kernels::LabelTable::Entry>();
    if (stage.slot_of_cell != nullptr) {
      if (!axes_[axis].has_slots)
        copy_to<kernels::Cell>(axes_[axis].slot_of_cell,
                               std::as_bytes(std::span(task.binnings[axis]->slot_of_cell)));
      axes_[axis].has_slots = true;
      stage.slot_of_cell = axes_[axis].slot_of_cell.data<kernels::Cell>();
    }
  }
  const bool has_usual_shape =
      !job.options().blocks && !job.options().block_threads && !job.plan.blocks_claim;
  if (job.input.location.memory == Memory::device && has_usual_shape &&
      records.summing == kernels::Summing::counts &&
      kernels::gpu::LoadedKernel::takes_short_rows(records, limits_)) {
    current_.emplace(records, limits_);
    return;
  }
  load_values(records.values, records.group_cells);
  if (records.weighing.centres != nullptr)
    move_to(centres_, records.weighing.centres, records.group_cells);
  current_.emplace(records, upload(records, job.input.location.memory), job.totals.gpu_words,
                   limits_, job.options().blocks, job.options().block_threads);
}

void CudaKernels::load(const Job& job, const FindExtent& task) {
  const kernels::RecordLayout* on_device = nullptr;
  if (!job.input.is_contiguous()) {
    auto records = std::get<kernels::RecordLayout>(job.input.arrays);
    on_device = upload(records, job.input.location.memory);
  }
  current_.emplace(task.scan, on_device, task.column, limits_);
}

void CudaKernels::load(const Job& job, const SiftSamples& task) {
  current_.emplace(*task.sieve, limits_, job.options().blocks, job.options().block_threads);
}

void CudaKernels::load(const Job& job, const SelectRows& task) {
  auto records = std::get<kernels::RecordLayout>(job.input.arrays);
  kernels::gpu::RowTask on_device{*task.wanted, upload(records, job.input.location.memory)};
  kernels::RowQuantiles& wanted = on_device.wanted;
  if (wanted.count > 1) move_to(quantiles_, wanted.q, wanted.count);
  if (wanted.ragged != nullptr) move_to(ragged_, wanted.ragged, wanted.rows);
  current_.emplace(kernels::gpu::RowKernels(records, *task.wanted, on_device, limits_), limits_);
}

void CudaKernels::load_values(kernels::ValueStage& stage, std::size_t groups) {
  if (kernels::Runs& runs = stage.runs; runs.values != nullptr) {
    move_to(ragged_, runs.starts, std::size_t{runs.count} + 1);
    const std::size_t bytes = sizeof(kernels::Cell) * runs.count * runs.filled_step();
    filled_.reserve(bytes);
    runs.filled = filled_.data<kernels::Cell>();
    support::check(cudaMemsetAsync(runs.filled, 0, bytes, stream_), "clear a kernel's tables");
  }
  if (stage.brackets == nullptr) return;
  move_to(brackets_, stage.brackets, stage.first_bracket[groups]);
  move_to(first_brackets_, stage.first_bracket, groups + 1);
}

void CudaKernels::load_axis(std::size_t index, const std::shared_ptr<const Binning>& binning) {
  DeviceAxis& axis = axes_[index];
  if (axis.binning == binning) return;
  axis.binning.reset();
  axis.binner = binning->binner;
  std::visit(
      [&](auto& typed) {
        if constexpr (requires { typed.thresholds; }) {
          typed.thresholds = copy_to<std::remove_cvref_t<decltype(*typed.thresholds)>>(
              axis.thresholds, binning->thresholds);
        }
        if constexpr (requires { typed.guide; }) {
          typed.guide = copy_to<kernels::Cell>(axis.guide, binning->guide);
        }
      },
      axis.binner);
  if (const auto& [entries, size] = binning->labels; entries != nullptr)
    copy_to<std::byte>(axis.guide, std::as_bytes(std::span(entries, size)));
  axis.has_slots = false;
  axis.binning = binning;
}

const kernels::RecordLayout* CudaKernels::upload(kernels::RecordLayout& records, Memory memory) {
  for (std::size_t index = 0; memory == Memory::pinned && index < records.operand_count();
       ++index) {
    records.operands[index].data = support::device_view(records.operands[index].data);
  }
  records_.reserve(sizeof records);
  const auto* const end = reinterpret_cast<const std::byte*>(&records.weights() + 1);
  return copy_to<kernels::RecordLayout>(records_,
                                        {reinterpret_cast<const std::byte*>(&records), end});
}

}  // namespace cohist::engine
