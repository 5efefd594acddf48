#include "src/engine/core.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <string>

#include "src/core/sample_values.hpp"
#include "src/engine/extent.hpp"
#include "src/engine/option_rules.hpp"
#include "support/host.hpp"
#include "support/profiler_range.hpp"
#include "support/waiting.hpp"

namespace cohist::engine {
namespace {

void check_samples(const Samples& samples) {
  if (static_cast<int>(samples.type) >= core::sample_type_count) {
    throw InvalidArgument("the samples' type is not a SampleType");
  }
  if (samples.data == nullptr && samples.count > 0) {
    throw InvalidArgument("the samples' data is null");
  }
  if (samples.count > std::numeric_limits<std::ptrdiff_t>::max() / size_of(samples.type)) {
    throw InvalidArgument("no memory holds " + std::to_string(samples.count) + " samples");
  }
}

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

Experience::Kind kind_of(const Situation& situation, const Options& options,
                         const Binning& binning) {
  return {binning.binner.index(),
          static_cast<int>(std::bit_width(situation.cells)),
          static_cast<int>(std::bit_width(situation.bytes())),
          situation.memory,
          options.threads.value_or(0),
          situation.gpus,
          policy_of(options),
          options.kernel.value_or(Kernel::tuned)};
}

Table table_of(const std::shared_ptr<const Binning>& binning, const Samples& samples,
               kernels::Cell first_cell) {
  const auto sample_bytes = static_cast<std::uint32_t>(size_of(samples.type));
  const bool swap_bytes = samples.byte_order != std::endian::native && sample_bytes > 1;
  return {binning, {binning->binner, binning->cells, sample_bytes, swap_bytes}, first_cell};
}

void keep_or_choose(std::shared_ptr<const Binning>& binning, const BinningRequest& request) {
  if (binning && binning->request == request) return;
  binning = std::make_shared<const Binning>(choose_binning(request));
}

}  // namespace

Core::Core(Platform& platform, unsigned cores)
    : platform_(platform), cores_(cores), gpus_(platform) {}

Report Core::fill(const Axis& axis, std::span<std::uint64_t> slots, const Samples& samples,
                  const Options& options) {
  const std::lock_guard lock(mutex_);
  const support::ProfilerRange range("cohist fill");
  const std::uint64_t began = support::nanoseconds();
  const Location location = locate(samples, options);
  const std::span devices = choose_devices(location, options);
  Situation situation{.cores = cores_,
                      .memory = location.memory,
                      .samples = samples.count,
                      .sample_bytes = static_cast<std::uint32_t>(size_of(samples.type)),
                      .bins = axis.bins()};
  const std::vector<Gpu*> gpus = find_gpus(devices, options, situation);
  choose_binnings(axis, samples.type, options);
  const kernels::Cell first_gpu_cell = gpu_binning_ == cpu_binning_ ? 0 : cpu_binning_->cells;
  situation.cells = first_gpu_cell + gpu_binning_->cells;

  const std::vector<Way> ways = promising_ways(situation, options);
  const Experience::Kind kind = kind_of(situation, options, *cpu_binning_);
  const Way way = ways.size() > 1 ? experience_.choose(kind, ways) : ways.front();
  Plan plan = make_plan(situation, options, way);
  const Pin pin = pin_or_replan(samples, devices.front(), options, way, situation, plan);
  const Job job{static_cast<const std::byte*>(samples.data),
                samples.count,
                situation.sample_bytes,
                location.memory,
                table_of(cpu_binning_, samples, 0),
                table_of(gpu_binning_, samples, first_gpu_cell),
                options,
                plan,
                began};
  const LateGpu late_gpu = [&](double seconds_to_come) {
    return gpus_.if_worthwhile(devices.front(), seconds_to_come);
  };

  // Nothing may throw once the run has changed the slots.
  Report report{0, plan.worklist, location.memory, {}, plan.note, {}};
  const support::Stopwatch counting;
  run(job, workshop_, gpus, late_gpu, slots, report);
  if (ways.size() > 1) {
    experience_.record(kind, way, counting.seconds() / static_cast<double>(situation.bytes()));
  }
  if (plan.gpu_joins_late ||
      (situation.gpu == GpuState::cold && location.memory == Memory::pinned)) {
    gpus_.add_time_spent_without(counting.seconds());
  }
  report.seconds = job.seconds_at(support::nanoseconds());
  return report;
}

Extent Core::extent(const Samples& samples, const Options& options) {
  const std::lock_guard lock(mutex_);
  const support::ProfilerRange range("cohist extent");
  const Location location = locate(samples, options);
  if (location.memory != Memory::device) return extent_on_cpu(samples, options, cores_, workshop_);
  return extent_on_gpu(samples, gpus_.open(choose_devices(location, options).front()));
}

Location Core::locate(const Samples& samples, const Options& options) {
  check_samples(samples);
  const std::size_t sample_bytes = size_of(samples.type);
  const Location location = platform_.locate(samples.data, samples.count * sample_bytes);
  check_options(options, sample_bytes, location.memory);
  return location;
}

std::vector<Gpu*> Core::find_gpus(std::span<const int> devices, const Options& options,
                                  Situation& situation) {
  const GpuNeed need = gpu_need(options, situation.memory);
  if (need == GpuNeed::none) return {};
  std::vector<Gpu*> gpus;
  try {
    for (const int device : options.devices ? devices : devices.first(0))
      gpus_.check_exists(device);
    if (need != GpuNeed::if_worthwhile) {
      gpus = gpus_.open_all(devices);
    } else if (Gpu* const gpu = running_gpu(devices.front(), situation)) {
      gpus = {gpu};
    }
  } catch (const DeviceError& error) {
    if (need != GpuNeed::if_usable) {
      throw DeviceError(std::string("these options need a GPU, but ") + error.what());
    }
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

void Core::choose_binnings(const Axis& axis, SampleType type, const Options& options) {
  const std::uint64_t border = cpu_bins(options, axis.bins()).value_or(0);
  if (border > 0 && border < axis.bins()) {
    keep_or_choose(cpu_binning_, {axis, type, {0, border}, true});
    keep_or_choose(gpu_binning_, {axis, type, {border, axis.bins()}, true});
  } else {
    gpu_binning_.reset();
    const bool simple_kernel = options.kernel.value_or(Kernel::tuned) != Kernel::tuned;
    keep_or_choose(cpu_binning_, {axis, type, {0, axis.bins()}, simple_kernel});
    gpu_binning_ = cpu_binning_;
  }
}

Pin Core::pin_or_replan(const Samples& samples, int device, const Options& options, Way way,
                        Situation& situation, Plan& plan) {
  if (!plan.pins_input) return nullptr;
  if (situation.bytes() > support::physical_memory_bytes() / 2) {
    situation.why_unpinnable = "it is more than half of this machine's memory";
  } else {
    try {
      return platform_.pin(samples.data, situation.bytes(), device, PinFor::one_run);
    } catch (const DeviceError& error) {
      situation.why_unpinnable = error.what();
    }
  }
  plan = make_plan(situation, options, way);
  return nullptr;
}

}  // namespace cohist::engine
