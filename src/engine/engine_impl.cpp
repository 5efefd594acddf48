#include "src/engine/engine_impl.hpp"

#include <algorithm>
#include <bit>
#include <string>

#include "src/engine/extent.hpp"
#include "src/engine/input.hpp"
#include "src/engine/plan/settings.hpp"
#include "support/profiler_range.hpp"
#include "support/waiting.hpp"

namespace cohist::engine {
namespace {

/// Never empty.
std::span<const int> choose_devices(const Location& location, const Options& options) {
  if (!options.devices || options.devices->empty()) return {&location.device, 1};
  for (const int device : *options.devices) {
    if (location.memory == Memory::device && device != location.device) {
      throw InvalidArgument("the input is in the memory of device " +
                            std::to_string(location.device) + ", not " + std::to_string(device));
    }
  }
  return *options.devices;
}

Experience::Kind kind_of(const Situation& situation, const Options& options, const Binning& binning,
                         const kernels::Recipe* recipe) {
  Experience::Kind kind{binning.binner.index(),
                        static_cast<int>(std::bit_width(situation.cells)),
                        static_cast<int>(std::bit_width(situation.bytes())),
                        situation.memory,
                        options.threads.value_or(0),
                        situation.gpus,
                        policy_of(options),
                        options.kernel.value_or(Kernel::tuned)};
  if (recipe == nullptr) return kind;
  kind.stages = {recipe->operand_count(), static_cast<std::size_t>(recipe->summing),
                 std::bit_width(recipe->sheets), recipe->mixes_rows ? 1U : 0U,
                 recipe->operands.front().dense ? 1U : 0U};
  return kind;
}

Table table_of(const std::shared_ptr<const Binning>& binning, const Samples& samples,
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

Core::Core(Platform& platform, unsigned cores)
    : platform_(platform), cores_(cores), gpus_(platform) {}

Report Core::fill(Histogram& histogram, const Samples& samples, const Options& options) {
  if (!is_plain(histogram)) return fill(histogram, Records{{array(samples)}}, options);
  const std::lock_guard lock(mutex_);
  const support::ProfilerRange range("cohist fill");
  const std::uint64_t began = support::nanoseconds();
  const Location location = locate(samples, options);
  const bool divides_bins = choose_binnings(histogram.axis(), samples.type, options);
  const Table cpu = table_of(binnings_[0], samples, 0);
  return carry_out({static_cast<const std::byte*>(samples.data),
                    nullptr,
                    location,
                    {.samples = samples.count, .bins = histogram.axis().bins()},
                    cpu,
                    divides_bins ? table_of(binnings_[1], samples, cpu.counting.cells) : cpu,
                    began},
                   histogram, options);
}

Report Core::fill(Histogram& histogram, const Records& records, const Options& options) {
  kernels::Recipe recipe;
  arrange(records, &histogram.layout(), recipe);
  const std::optional samples = contiguous_column(recipe, 0, records.columns.front());
  if (samples && is_plain(histogram)) return fill(histogram, *samples, options);
  check_options_for_records(options);
  if (samples && samples->count == 0) {
    Histogram none(Axis::integer(1, 0, 1));  // for a report, and to refuse what any fill would
    return fill(none, *samples, options);
  }

  const std::lock_guard lock(mutex_);
  const support::ProfilerRange range("cohist fill");
  const std::uint64_t began = support::nanoseconds();
  const Location location = engine::locate(recipe, platform_);
  check_options(options, recipe.operands.front().bytes, location.memory);
  choose_binnings(histogram.layout(), records, recipe);
  const Table table{std::span(binnings_).first(recipe.axis_count),
                    {.binner = {}, .cells = recipe.words(), .sample_bytes = recipe.record_bytes()}};
  const Situation situation{.samples = recipe.records(), .records = true, .sheets = recipe.sheets};
  return carry_out({nullptr, &recipe, location, situation, table, table, began}, histogram,
                   options);
}

Report Core::carry_out(const Task& task, Histogram& histogram, const Options& options) {
  try {
    return attempt(task, histogram, options);
  } catch (const DeviceError& error) {
    if (!gpu_is_optional(options, task.location.memory)) throw;
    gpus_.give_up(task.location.device, error.what());
  }
  return attempt(task, histogram, options);
}

Report Core::attempt(Task task, Histogram& histogram, const Options& options) {
  const Memory memory = task.location.memory;
  Situation& situation = task.situation;
  situation.cores = cores_;
  situation.memory = memory;
  situation.sample_bytes = task.cpu.counting.sample_bytes;
  situation.cells = task.gpu.first_cell + task.gpu.counting.cells;
  const std::span devices = choose_devices(task.location, options);
  const std::uint64_t started_before = gpus_.nanoseconds_waited();
  const std::vector<Gpu*> gpus = find_gpus(devices, task.location, options, situation);
  const std::uint64_t starting = gpus_.nanoseconds_waited() - started_before;

  const std::vector<Way> ways = promising_ways(situation, options);
  const Experience::Kind kind = kind_of(situation, options, *binnings_.front(), task.recipe);
  const Way way = ways.size() > 1 ? experience_.choose(kind, ways) : ways.front();
  Plan plan = make_plan(situation, options, way);
  if (options.threads > 0U) {
    workshop_.pool.require(plan.threads());
  } else if (const unsigned threads = workshop_.pool.reserve(plan.threads());
             threads < plan.threads()) {
    situation.cores = threads;
    plan = make_plan(situation, options, way);
  }
  if (task.recipe != nullptr) lay_out_staging(*task.recipe, plan.staging_bytes());
  Job job{task.data,
          task.recipe,
          situation.samples,
          situation.sample_bytes,
          memory,
          task.cpu,
          task.gpu,
          options,
          plan,
          task.began + starting,
          starting > 0};
  const LateGpu late_gpu = [&](double seconds_to_come) {
    return gpus_.if_worthwhile(devices.front(), seconds_to_come);
  };

  // Nothing may throw once the run has changed the histogram.
  Report report{0, plan.worklist, memory, {}, plan.note, {}};
  const support::Stopwatch counting;
  run(job, workshop_, gpus, late_gpu, core::Slots::for_adding(histogram, situation.samples),
      report);
  if (ways.size() > 1) {
    experience_.record(kind, way, counting.seconds() / static_cast<double>(situation.bytes()));
  }
  if (plan.gpu_joins_late || (situation.gpu == GpuState::cold && memory == Memory::pinned)) {
    gpus_.add_time_spent_without(counting.seconds());
  }
  if (std::string note = gpus_.take_note(); !note.empty()) report.note = std::move(note);
  report.seconds = job.seconds_at(support::nanoseconds());
  report.gpu_start_seconds = static_cast<double>(job.began - task.began) * 1e-9;
  return report;
}

Extent Core::extent(const Samples& samples, const Options& options) {
  const std::lock_guard lock(mutex_);
  const support::ProfilerRange range("cohist extent");
  const Location location = locate(samples, options);
  if (location.memory != Memory::device) return extent_on_cpu(samples, options, cores_, workshop_);
  return extent_on_gpu(samples, gpus_.open(choose_devices(location, options).front()));
}

std::vector<Extent> Core::extents(const Records& records, const Options& options) {
  kernels::Recipe recipe;
  arrange(records, nullptr, recipe);
  const Location location = engine::locate(recipe, platform_);
  std::vector<Extent> found;
  for (unsigned column = 0; column < recipe.axis_count; ++column) {
    const SampleType type = records.columns[column].type;
    if (const std::optional samples = contiguous_column(recipe, column, records.columns[column])) {
      found.push_back(extent(*samples, options));
      continue;
    }
    const std::lock_guard lock(mutex_);
    const support::ProfilerRange range("cohist extent");
    check_options(options, recipe.operands.front().bytes, location.memory);
    found.push_back(location.memory == Memory::device
                        ? extent_on_gpu({recipe, column, type},
                                        gpus_.open(choose_devices(location, options).front()))
                        : extent_on_cpu({recipe, column, type}, options, cores_, workshop_));
  }
  return found;
}

Location Core::locate(const Samples& samples, const Options& options) {
  check_samples(samples);
  const std::size_t sample_bytes = size_of(samples.type);
  const Location location = platform_.locate(samples.data, samples.count * sample_bytes);
  check_options(options, sample_bytes, location.memory);
  return location;
}

std::vector<Gpu*> Core::find_gpus(std::span<const int> devices, const Location& location,
                                  const Options& options, Situation& situation) {
  const GpuNeed need = gpu_need(options, situation.memory);
  if (need == GpuNeed::none) return {};
  const bool is_optional = gpu_is_optional(options, situation.memory);
  if (is_optional && gpus_.has_failed(devices.front())) return {};
  std::vector<Gpu*> gpus;
  try {
    for (const int device : options.devices || location.managed ? devices : devices.first(0)) {
      if (gpus_.describe(device).concurrent_managed_access || !location.managed) continue;
      // Threads would have to stage it, and their first read during a kernel would be a crash.
      situation.why_absent =
          "the input is managed memory, which the CPU cannot read while this GPU works";
      if (need != GpuNeed::required) return {};
      throw DeviceError(situation.why_absent);
    }
    if (need != GpuNeed::if_worthwhile) {
      gpus = gpus_.open_all(devices);
    } else if (Gpu* const gpu = running_gpu(devices.front(), situation)) {
      gpus = {gpu};
    }
  } catch (const DeviceError& error) {
    if (need != GpuNeed::if_usable) {
      throw DeviceError(std::string("these options need a GPU, but ") + error.what());
    }
    if (is_optional && has_gpu(platform_)) throw;
    situation.why_absent = error.what();
  }
  if (!gpus.empty()) {
    situation.gpu = GpuState::ready;
    situation.gpus = static_cast<unsigned>(gpus.size());
    situation.concurrent_managed_access = gpus.front()->info().concurrent_managed_access;
  }
  return gpus;
}

Gpu* Core::running_gpu(int device, Situation& situation) {
  // Pinned input means that there is a context, so even short runs may wake the GPU.
  Gpu* const gpu =
      situation.memory == Memory::pinned ? gpus_.if_worthwhile(device, 0) : gpus_.if_ready(device);
  if (!gpus_.has_failed(device)) situation.gpu = GpuState::cold;
  return gpu;
}

bool Core::choose_binnings(const Axis& axis, SampleType type, const Options& options) {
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

void Core::choose_binnings(const Layout& layout, const Records& records, kernels::Recipe& recipe) {
  for (std::size_t axis = 0; axis < layout.axes.size(); ++axis) {
    keep_or_choose(binnings_[axis], {layout.axes[axis], records.columns[axis].type});
    const Binning& binning = *binnings_[axis];
    kernels::AxisStage& stage = recipe.axes[axis];
    stage.binner = binning.binner;
    stage.cells = binning.cells;
    stage.slot_of_cell = binning.slot_of_cell.empty() ? nullptr : binning.slot_of_cell.data();
  }
}

}  // namespace cohist::engine
