#include "src/engine/core.hpp"

#include <bit>
#include <limits>
#include <string>

#include "src/core/sample_values.hpp"
#include "src/engine/extent.hpp"
#include "support/host.hpp"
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

int choose_device(const Location& location, const Options& options) {
  if (!options.devices || options.devices->empty()) return location.device;
  const int device = options.devices->front();
  if (location.memory == Memory::device && device != location.device) {
    throw InvalidArgument("the input is in the memory of device " +
                          std::to_string(location.device) + ", not " + std::to_string(device));
  }
  return device;
}

int log2_of(std::uint64_t value) {
  return static_cast<int>(std::bit_width(value));
}

}  // namespace

Core::Core(Platform& platform, unsigned cores)
    : platform_(platform), cores_(cores), gpus_(platform) {}

Report Core::fill(const Axis& axis, std::span<std::uint64_t> slots, const Samples& samples,
                  const Options& options) {
  const std::lock_guard lock(mutex_);
  const support::Stopwatch whole_call;
  const Location location = locate(samples, options);
  const int device = choose_device(location, options);
  Situation situation{.cores = cores_,
                      .memory = location.memory,
                      .samples = samples.count,
                      .sample_bytes = static_cast<std::uint32_t>(size_of(samples.type))};
  Gpu* const gpu = find_gpu(device, options, situation);
  if (!binning_ || binning_->type != samples.type || binning_->axis != axis) {
    binning_ = std::make_shared<const Binning>(choose_binning(axis, samples.type));
  }
  situation.cells = binning_->cells;

  const std::vector<Way> ways = promising_ways(situation, options);
  const Experience::Kind kind{binning_->binner.index(), log2_of(situation.cells),
                              log2_of(situation.bytes()), location.memory,
                              options.threads.value_or(0)};
  const Way way = ways.size() > 1 ? experience_.choose(kind, ways) : ways.front();
  Plan plan = make_plan(situation, options, way);
  const Pin pin = pin_or_replan(samples, device, options, way, situation, plan);

  const bool swap_bytes = samples.byte_order != std::endian::native && situation.sample_bytes > 1;
  const Job job{static_cast<const std::byte*>(samples.data),
                samples.count,
                location.memory,
                binning_,
                {binning_->binner, binning_->cells, situation.sample_bytes, swap_bytes},
                options,
                plan};
  const GpuSource gpu_source = [&](double seconds_to_come) {
    return gpu != nullptr ? gpu : gpus_.if_worthwhile(device, seconds_to_come);
  };

  // Nothing may throw once the run has changed the slots.
  Report report{0, plan.worklist, location.memory, {}, plan.note};
  const support::Stopwatch counting;
  report.workers = run(job, workshop_, gpu_source, slots);
  if (ways.size() > 1) {
    experience_.record(kind, way, counting.seconds() / static_cast<double>(situation.bytes()));
  }
  if (plan.gpu_joins_late ||
      (situation.gpu == GpuState::cold && location.memory == Memory::pinned)) {
    gpus_.add_time_spent_without(counting.seconds());
  }
  report.seconds = whole_call.seconds();
  return report;
}

Extent Core::extent(const Samples& samples, const Options& options) {
  const std::lock_guard lock(mutex_);
  const Location location = locate(samples, options);
  if (location.memory != Memory::device) return extent_on_cpu(samples, options, cores_, workshop_);
  return extent_on_gpu(samples, gpus_.open(choose_device(location, options)));
}

Location Core::locate(const Samples& samples, const Options& options) {
  check_samples(samples);
  const std::size_t sample_bytes = size_of(samples.type);
  const Location location = platform_.locate(samples.data, samples.count * sample_bytes);
  check_options(options, sample_bytes, location.memory);
  return location;
}

Gpu* Core::find_gpu(int device, const Options& options, Situation& situation) {
  const GpuNeed need = gpu_need(options, situation.memory);
  if (need == GpuNeed::none) return nullptr;
  Gpu* gpu = nullptr;
  try {
    if (options.devices) gpus_.check_exists(device);
    if (need == GpuNeed::if_worthwhile) {
      // Pinned input means that there is a context, so even short runs may wake the GPU.
      gpu = situation.memory == Memory::pinned ? gpus_.if_worthwhile(device, 0)
                                               : gpus_.if_ready(device);
      if (!gpus_.has_failed(device)) situation.gpu = GpuState::cold;
    } else {
      gpu = &gpus_.open(device);
    }
  } catch (const DeviceError& error) {
    if (need != GpuNeed::if_usable) {
      throw DeviceError(std::string("these options need a GPU, but ") + error.what());
    }
    situation.why_absent = error.what();
  }
  if (gpu != nullptr) {
    situation.gpu = GpuState::ready;
    situation.concurrent_managed_access = gpu->info().concurrent_managed_access;
  }
  return gpu;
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
