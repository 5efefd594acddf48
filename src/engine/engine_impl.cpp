#include "src/engine/engine_impl.hpp"

#include <algorithm>
#include <bit>
#include <string>

#include "src/engine/arrange.hpp"
#include "src/engine/plan/settings.hpp"
#include "src/engine/reductions/find_extent.hpp"
#include "support/profiler_range.hpp"
#include "support/waiting.hpp"

namespace cohist::engine {
namespace {

/// Never empty.
std::span<const int> choose_devices(const InputLocation& location, const Options& options) {
  if (!options.devices || options.devices->empty()) return {&location.device, 1};
  for (const int device : *options.devices) {
    if (location.memory == Memory::device && device != location.device) {
      throw InvalidArgument("the input is in the memory of device " +
                            std::to_string(location.device) + ", not " + std::to_string(device));
    }
  }
  return *options.devices;
}

Autotuner::Kind kind_of(const PlanInputs& inputs, const Options& options, const Binning& binning,
                        const kernels::RecordLayout* record_layout) {
  Autotuner::Kind kind{binning.binner.index(),
                       static_cast<int>(std::bit_width(inputs.cells)),
                       static_cast<int>(std::bit_width(inputs.bytes())),
                       inputs.memory,
                       options.threads.value_or(0),
                       inputs.gpus,
                       policy_of(options),
                       options.kernel.value_or(Kernel::tuned)};
  if (record_layout == nullptr) return kind;
  kind.stages = {record_layout->operand_count(), static_cast<std::size_t>(record_layout->summing),
                 std::bit_width(record_layout->segments), record_layout->mixes_rows ? 1U : 0U,
                 record_layout->operands.front().dense ? 1U : 0U};
  return kind;
}

SideBinning side_binning(const std::shared_ptr<const Binning>& binning, const Samples& samples,
                         kernels::Cell first_cell) {
  const auto sample_bytes = static_cast<std::uint32_t>(size_of(samples.type));
  const bool swap_bytes = samples.byte_order != std::endian::native && sample_bytes > 1;
  return {{&binning, 1}, {binning->binner, binning->cells, sample_bytes, swap_bytes}, first_cell};
}

bool is_plain(const Histogram& histogram) {
  const Layout& layout = histogram.layout();
  return layout.axes.size() == 1 && layout.weights == Weights::none && layout.batch.empty();
}

void keep_or_choose(std::shared_ptr<const Binning>& binning, const BinningRequest& request) {
  if (binning && binning->request == request) return;
  binning = std::make_shared<const Binning>(choose_binning(request));
}

}  // namespace

EngineImpl::EngineImpl(Platform& platform, unsigned cores)
    : platform_(platform), cores_(cores), gpus_(platform) {}

Report EngineImpl::fill(Histogram& histogram, const Samples& samples, const Options& options) {
  if (!is_plain(histogram)) return fill(histogram, Records{{array(samples)}}, options);
  const std::lock_guard lock(mutex_);
  const support::ProfilerRange range("cohist fill");
  const std::uint64_t began = support::nanoseconds();
  const InputLocation location = locate(samples, options);
  const bool divides_bins = choose_binnings(histogram.axis(), samples.type, options);
  const SideBinning cpu = side_binning(binnings_[0], samples, 0);
  return carry_out({static_cast<const std::byte*>(samples.data),
                    nullptr,
                    location,
                    {.samples = samples.count, .bins = histogram.axis().bins()},
                    cpu,
                    divides_bins ? side_binning(binnings_[1], samples, cpu.counting.cells) : cpu,
                    began},
                   histogram, options);
}

Report EngineImpl::fill(Histogram& histogram, const Records& records, const Options& options) {
  kernels::RecordLayout record_layout;
  arrange(records, &histogram.layout(), record_layout);
  const std::optional samples = contiguous_column(record_layout, 0, records.columns.front());
  if (samples && is_plain(histogram)) return fill(histogram, *samples, options);
  check_options_for_records(options);
  if (samples && samples->count == 0) {
    Histogram none(Axis::integer(1, 0, 1));  // for a report, and to refuse what any fill would
    return fill(none, *samples, options);
  }

  const std::lock_guard lock(mutex_);
  const support::ProfilerRange range("cohist fill");
  const std::uint64_t began = support::nanoseconds();
  const InputLocation location = engine::locate(record_layout, platform_);
  check_options(options, record_layout.operands.front().bytes, location.memory);
  choose_binnings(histogram.layout(), records, record_layout);
  const SideBinning table{
      std::span(binnings_).first(record_layout.axis_count),
      {.binner = {}, .cells = record_layout.words(), .sample_bytes = record_layout.record_bytes()}};
  const PlanInputs inputs{
      .samples = record_layout.records(), .records = true, .segments = record_layout.segments};
  return carry_out({nullptr, &record_layout, location, inputs, table, table, began}, histogram,
                   options);
}

Report EngineImpl::carry_out(const Task& task, Histogram& histogram, const Options& options) {
  try {
    return attempt(task, histogram, options);
  } catch (const DeviceError& error) {
    if (!gpu_is_optional(options, task.location.memory)) throw;
    gpus_.give_up(task.location.device, error.what());
  }
  return attempt(task, histogram, options);
}

Report EngineImpl::attempt(Task task, Histogram& histogram, const Options& options) {
  const Memory memory = task.location.memory;
  PlanInputs& inputs = task.inputs;
  inputs.cores = cores_;
  inputs.memory = memory;
  inputs.sample_bytes = task.cpu.counting.sample_bytes;
  inputs.cells = task.gpu.first_cell + task.gpu.counting.cells;
  const std::span devices = choose_devices(task.location, options);
  const std::uint64_t started_before = gpus_.nanoseconds_waited();
  const std::vector<Gpu*> gpus = find_gpus(devices, task.location, options, inputs);
  const std::uint64_t starting = gpus_.nanoseconds_waited() - started_before;

  const std::vector<Strategy> strategies = promising_strategies(inputs, options);
  const Autotuner::Kind kind = kind_of(inputs, options, *binnings_.front(), task.record_layout);
  const Strategy strategy =
      strategies.size() > 1 ? autotuner_.choose(kind, strategies) : strategies.front();
  Plan plan = make_plan(inputs, options, strategy);
  if (options.threads > 0U) {
    resources_.pool.require(plan.threads());
  } else if (const unsigned threads = resources_.pool.reserve(plan.threads());
             threads < plan.threads()) {
    inputs.cores = threads;
    plan = make_plan(inputs, options, strategy);
  }
  if (task.record_layout != nullptr) lay_out_staging(*task.record_layout, plan.staging_bytes());
  Job job{task.data,      task.record_layout,
          inputs.samples, inputs.sample_bytes,
          memory,         task.cpu,
          task.gpu,       options,
          plan,           task.began + starting,
          starting > 0};
  const LateGpu late_gpu = [&](double seconds_to_come) {
    return gpus_.if_worthwhile(devices.front(), seconds_to_come);
  };

  // Nothing may throw once the run has changed the histogram.
  Report report{0, plan.worklist, memory, {}, plan.note, {}};
  const support::Stopwatch counting;
  run(job, resources_, gpus, late_gpu, core::Slots::for_adding(histogram, inputs.samples), report);
  if (strategies.size() > 1) {
    autotuner_.record(kind, strategy, counting.seconds() / static_cast<double>(inputs.bytes()));
  }
  if (plan.gpu_joins_late || (inputs.gpu == GpuState::cold && memory == Memory::pinned)) {
    gpus_.add_time_spent_without(counting.seconds());
  }
  if (std::string note = gpus_.take_note(); !note.empty()) report.note = std::move(note);
  report.seconds = job.seconds_at(support::nanoseconds());
  report.gpu_start_seconds = static_cast<double>(job.began - task.began) * 1e-9;
  return report;
}

Extent EngineImpl::extent(const Samples& samples, const Options& options) {
  const std::lock_guard lock(mutex_);
  const support::ProfilerRange range("cohist extent");
  const InputLocation location = locate(samples, options);
  if (location.memory != Memory::device) return extent_on_cpu(samples, options, cores_, resources_);
  return extent_on_gpu(samples, gpus_.open(choose_devices(location, options).front()));
}

std::vector<Extent> EngineImpl::extents(const Records& records, const Options& options) {
  kernels::RecordLayout record_layout;
  arrange(records, nullptr, record_layout);
  const InputLocation location = engine::locate(record_layout, platform_);
  std::vector<Extent> found;
  for (unsigned column = 0; column < record_layout.axis_count; ++column) {
    const SampleType type = records.columns[column].type;
    if (const std::optional samples =
            contiguous_column(record_layout, column, records.columns[column])) {
      found.push_back(extent(*samples, options));
      continue;
    }
    const std::lock_guard lock(mutex_);
    const support::ProfilerRange range("cohist extent");
    check_options(options, record_layout.operands.front().bytes, location.memory);
    found.push_back(
        location.memory == Memory::device
            ? extent_on_gpu({record_layout, column, type},
                            gpus_.open(choose_devices(location, options).front()))
            : extent_on_cpu({record_layout, column, type}, options, cores_, resources_));
  }
  return found;
}

InputLocation EngineImpl::locate(const Samples& samples, const Options& options) {
  check_samples(samples);
  const std::size_t sample_bytes = size_of(samples.type);
  const InputLocation location = platform_.locate(samples.data, samples.count * sample_bytes);
  check_options(options, sample_bytes, location.memory);
  return location;
}

std::vector<Gpu*> EngineImpl::find_gpus(std::span<const int> devices, const InputLocation& location,
                                        const Options& options, PlanInputs& inputs) {
  const GpuNeed need = gpu_need(options, inputs.memory);
  if (need == GpuNeed::none) return {};
  const bool is_optional = gpu_is_optional(options, inputs.memory);
  if (is_optional && gpus_.has_failed(devices.front())) return {};
  std::vector<Gpu*> gpus;
  try {
    for (const int device : options.devices || location.managed ? devices : devices.first(0)) {
      if (gpus_.describe(device).concurrent_managed_access || !location.managed) continue;
      // Threads would have to stage it, and their first read during a kernel would be a crash.
      inputs.why_absent =
          "the input is managed memory, which the CPU cannot read while this GPU works";
      if (need != GpuNeed::required) return {};
      throw DeviceError(inputs.why_absent);
    }
    if (need != GpuNeed::if_worthwhile) {
      gpus = gpus_.open_all(devices);
    } else if (Gpu* const gpu = running_gpu(devices.front(), inputs)) {
      gpus = {gpu};
    }
  } catch (const DeviceError& error) {
    if (need != GpuNeed::if_usable) {
      throw DeviceError(std::string("these options need a GPU, but ") + error.what());
    }
    if (is_optional && has_gpu(platform_)) throw;
    inputs.why_absent = error.what();
  }
  if (!gpus.empty()) {
    inputs.gpu = GpuState::ready;
    inputs.gpus = static_cast<unsigned>(gpus.size());
    inputs.concurrent_managed_access = gpus.front()->info().concurrent_managed_access;
  }
  return gpus;
}

Gpu* EngineImpl::running_gpu(int device, PlanInputs& inputs) {
  // Pinned input means that there is a context, so even short runs may wake the GPU.
  Gpu* const gpu =
      inputs.memory == Memory::pinned ? gpus_.if_worthwhile(device, 0) : gpus_.if_ready(device);
  if (!gpus_.has_failed(device)) inputs.gpu = GpuState::cold;
  return gpu;
}

bool EngineImpl::choose_binnings(const Axis& axis, SampleType type, const Options& options) {
  const std::uint64_t border = cpu_bins(options, axis.bins()).value_or(0);
  if (border > 0 && border < axis.bins()) {
    keep_or_choose(binnings_[0], {axis, type, {0, border}, true});
    keep_or_choose(binnings_[1], {axis, type, {border, axis.bins()}, true});
    return true;
  }
  const bool simple_kernel = options.kernel.value_or(Kernel::tuned) != Kernel::tuned;
  keep_or_choose(binnings_[0], {axis, type, {0, axis.bins()}, simple_kernel});
  return false;
}

void EngineImpl::choose_binnings(const Layout& layout, const Records& records,
                                 kernels::RecordLayout& record_layout) {
  for (std::size_t axis = 0; axis < layout.axes.size(); ++axis) {
    keep_or_choose(binnings_[axis], {layout.axes[axis], records.columns[axis].type});
    const Binning& binning = *binnings_[axis];
    kernels::AxisStage& stage = record_layout.axes[axis];
    stage.binner = binning.binner;
    stage.cells = binning.cells;
    stage.slot_of_cell = binning.slot_of_cell.empty() ? nullptr : binning.slot_of_cell.data();
  }
}

}  // namespace cohist::engine
