#include "src/engine/plan/plan.hpp"

#include <algorithm>
#include <bit>

#include "cohist/error.hpp"
#include "src/engine/tuning.hpp"
#include "support/worklist/staging_ring.hpp"

namespace cohist::engine {
namespace {

/// Whether the samples must reach the kernels in their own type, and on their own axis.
bool names_method(const Options& options) {
  return options.chunk_bytes || options.kernel || options.partition != Partition::input;
}

/// Why the shared worklist cannot serve, or nothing.
std::string shared_obstacle(const PlanInputs& inputs) {
  const auto& [input, settings, totals, processors] = inputs;
  if (processors.gpus > 1) return "the shared one serves a single GPU";
  if (!processors.concurrent_managed_access) {
    return "this GPU cannot use managed memory while the CPU does";
  }
  if (totals.words() > max_shared_words) {
    const bool counts = totals.summing == kernels::Summing::counts;
    const std::size_t cells = (max_shared_words - (counts ? 0 : kernels::Window::flag_words)) /
                              kernels::cell_words_of(totals.summing);
    return "the shared histogram holds at most " + std::to_string(cells - (counts ? 3 : 4)) +
           " bins";
  }
  return {};
}

void choose_worklist(Plan& plan, const PlanInputs& inputs, bool prefers_shared) {
  const auto& [input, settings, totals, processors] = inputs;
  const Options& options = settings.options;
  if (options.worklist ? options.worklist == Worklist::shared : prefers_shared) {
    std::string obstacle = shared_obstacle(inputs);
    if (obstacle.empty() && !options.worklist &&
        totals.words() > tuning::most_cells_worth_sharing) {
      obstacle = "so many bins are slow to add up in managed memory";
    }
    if (obstacle.empty()) {
      plan.worklist = Worklist::shared;
    } else if (options.worklist) {
      throw DeviceError("the shared worklist cannot be used: " + obstacle);
    } else {
      plan.note = "using the host worklist: " + obstacle;
    }
  }
  // All of an input in device memory is the GPU's, so by default it takes one launch and no claim.
  const bool is_whole = input.location.memory == Memory::device && settings.is_static &&
                        settings.policy.is_adaptive();
  plan.blocks_claim = plan.worklist == Worklist::shared && !is_whole;
  plan.staged = input.location.memory == Memory::pageable && input.samples > 0 &&
                !(plan.parts && plan.parts->gpu.empty());
}

unsigned worthwhile_threads(const PlanInputs& inputs) {
  const auto& [input, settings, totals, processors] = inputs;
  const std::uint64_t by_work = input.bytes() / tuning::least_bytes_per_thread;
  const std::uint64_t table_cells = std::max<std::uint64_t>(totals.words() / totals.segments, 1);
  const std::uint64_t by_table =
      table_cells > tuning::max_private_cells ? by_work : input.samples / table_cells;
  return static_cast<unsigned>(
      std::clamp<std::uint64_t>(std::min(by_work, by_table), 1, processors.cores));
}

unsigned feeders_for(const Plan& plan, const PlanInputs& inputs, bool cpu_counts) {
  const auto& [input, settings, totals, processors] = inputs;
  const std::uint64_t buffers =
      support::divide_up<std::uint64_t>(input.bytes(), tuning::queue_buffer_bytes);
  // Threads fill the blocks' ring more slowly than buffers of their own, so it takes more of them.
  const unsigned most =
      plan.blocks_claim && !cpu_counts
          ? std::min(processors.cores - processors.cores / 4, tuning::most_ring_feeders)
          : std::min(processors.cores / 2, tuning::max_queues * processors.gpus);
  return std::max(static_cast<unsigned>(std::min<std::uint64_t>(most, buffers)), processors.gpus);
}

/// Whether the GPU is worth using on a batch. One thread adds up the totals of all the rows that it
/// sends back, which is slower than the link, so those must be small beside the input.
bool gpu_repays_its_totals(const PlanInputs& inputs) {
  const auto& [input, settings, totals, processors] = inputs;
  return totals.segments == 1 ||
         totals.words() * sizeof(std::uint64_t) <= input.bytes() / tuning::least_input_per_totals;
}

bool is_promising(Strategy strategy, const PlanInputs& inputs) {
  const auto& [input, settings, totals, processors] = inputs;
  const Options& options = settings.options;
  const std::uint64_t bytes = input.bytes();
  const bool small = bytes < tuning::both_sides_pay_from;
  const bool huge = bytes >= tuning::one_side_loses_from;
  const bool ready = processors.gpu == GpuState::ready && gpu_repays_its_totals(inputs);
  const bool pinned = input.location.memory == Memory::pinned;
  const bool large_table = totals.words() >= tuning::many_cells;
  switch (strategy) {
    case Strategy::one_thread:
      return small && options.threads.value_or(1) == 1;
    case Strategy::cpu:
      if (small) return options.threads ? options.threads > 1U : bytes >= tuning::threads_pay_from;
      return !(ready && pinned && huge);
    case Strategy::gpu:
      return ready && !options.threads && (large_table || !huge) && bytes >= tuning::gpu_pays_from;
    case Strategy::both_host:
      return ready && !small;
    case Strategy::both_with_feeders:
      return ready && !small && !pinned && !options.threads &&
             processors.cores >= tuning::cores_to_spare_feeders * processors.gpus;
    case Strategy::both_shared:
      return ready && pinned && bytes >= tuning::shared_worklist_pays_from && !options.worklist &&
             !large_table && shared_obstacle(inputs).empty();
    default:
      return false;
  }
}

std::string no_gpu_note(const PlanInputs& inputs) {
  return "no usable GPU, so only CPU threads count: " + inputs.processors.why_absent;
}

support::Parts parts_of(const PlanInputs& inputs) {
  const auto& [input, settings, totals, processors] = inputs;
  const std::uint64_t all = input.samples;
  if (settings.divides_bins) {
    const std::uint64_t bins = settings.cpu_part(totals.bins);
    return {{0, bins > 0 ? all : 0}, {0, bins < totals.bins ? all : 0}};
  }
  const std::uint64_t border = settings.cpu_part(all);
  return {{0, border}, {border, all}};
}

void plan_automatic(Plan& plan, const PlanInputs& inputs, Strategy strategy) {
  const auto& [input, settings, totals, processors] = inputs;
  const Options& options = settings.options;
  plan.few = strategy == Strategy::few;
  plan.gpus = strategy >= Strategy::gpu ? processors.gpus : 0;
  plan.gpu_joins_late = plan.gpus > 0 && processors.gpu == GpuState::cold;
  if (strategy != Strategy::gpu) {
    plan.cpu_workers =
        options.threads.value_or(strategy <= Strategy::one_thread ? 1 : worthwhile_threads(inputs));
  }
  if (plan.gpus > 0) choose_worklist(plan, inputs, strategy == Strategy::both_shared);
  if (plan.staged && (strategy == Strategy::gpu || strategy == Strategy::both_with_feeders)) {
    plan.feeders = feeders_for(plan, inputs, plan.cpu_workers > 0);
    plan.cpu_workers =
        std::min(plan.cpu_workers, processors.cores - std::min(plan.feeders, processors.cores));
  }
  if (options.partition == Partition::output) {
    plan.note = "without a static alpha to divide the bins, one side takes them all";
  }
  if (options.kernel && !processors.why_absent.empty()) plan.note = no_gpu_note(inputs);
}

void plan_requested(Plan& plan, const PlanInputs& inputs) {
  const auto& [input, settings, totals, processors] = inputs;
  const Options& options = settings.options;
  plan.gpus = processors.gpu == GpuState::ready ? processors.gpus : 0;
  if (settings.is_static) {
    plan.parts = parts_of(inputs);
  } else if (plan.gpus == 0 && settings.gpu_need != GpuNeed::none) {
    plan.note = no_gpu_note(inputs);
  }
  if (plan.gpus > 0) choose_worklist(plan, inputs, true);
  const bool cpu_counts =
      input.location.memory != Memory::device && (!settings.is_static || options.split.alpha() > 0);
  // Threads serve blocks between two pieces of their own, unless their number is part of the
  // request.
  const bool workers_serve = plan.serves_blocks() && cpu_counts && !options.threads;
  if (plan.staged && !workers_serve) plan.feeders = feeders_for(plan, inputs, cpu_counts);
  if (cpu_counts) {
    plan.cpu_workers =
        options.threads.value_or(processors.cores - std::min(plan.feeders, processors.cores - 1));
  }
}

}  // namespace

unsigned Plan::stagers() const {
  if (!staged || blocks_claim) return 0;
  return feeders > 0 ? feeders : std::min(cpu_workers, tuning::max_queues * gpus);
}

std::size_t Plan::staging_bytes() const {
  return serves_blocks() ? support::StagingRing::buffer_bytes : tuning::queue_buffer_bytes;
}

std::vector<Strategy> promising_strategies(const PlanInputs& inputs) {
  const auto& [input, settings, totals, processors] = inputs;
  const Options& options = settings.options;
  if (!settings.is_automatic) return {Strategy::as_asked};
  if (input.location.memory == Memory::device || options.threads == 0U) return {Strategy::gpu};
  const bool divides_bins = options.partition == Partition::output;
  if (options.worklist == Worklist::shared)
    return {divides_bins ? Strategy::gpu : Strategy::both_shared};
  const bool ready = processors.gpu == GpuState::ready;
  const bool names_gpu_work = ready && (options.kernel || processors.gpus > 1);
  if (divides_bins) return {names_gpu_work ? Strategy::gpu : Strategy::cpu};
  if (names_gpu_work)
    return options.threads ? std::vector{Strategy::both_host}
                           : std::vector{Strategy::gpu, Strategy::both_host};
  const bool few = input.samples <= std::clamp<std::uint64_t>(totals.words(), tuning::few_samples,
                                                              tuning::few_samples_in_many_cells);
  const bool needs_worklist = options.chunk_bytes || options.policy || options.trace;
  if (few && options.threads.value_or(1) == 1 && !needs_worklist) return {Strategy::few};
  if (processors.gpu == GpuState::cold && input.bytes() >= tuning::late_gpu_pays_from &&
      gpu_repays_its_totals(inputs)) {
    return {Strategy::both_host};
  }
  std::vector<Strategy> strategies{Strategy::one_thread, Strategy::both_shared,
                                   Strategy::both_host,  Strategy::both_with_feeders,
                                   Strategy::cpu,        Strategy::gpu};
  std::erase_if(strategies, [&](Strategy strategy) { return !is_promising(strategy, inputs); });
  return strategies;
}

bool pays_to_widen(const Input& input, unsigned column, const Options& options) {
  return size_of(input.type_of(column)) == 2 && input.samples > 0 &&
         input.samples <= tuning::most_widened_samples &&
         input.location.memory == Memory::pageable && !names_method(options);
}

bool pays_to_find_slots(const Input& input, const Axis& axis, const Options& options) {
  const std::uint64_t ratio = axis.kind() == Axis::Kind::variable ? tuning::bins_per_searched_sample
                                                                  : tuning::bins_per_placed_sample;
  return input.samples > 0 && input.samples <= axis.bins() / ratio &&
         input.location.memory == Memory::pageable && !names_method(options);
}

BinningRequest::Method binning_method(const Input& input, unsigned column) {
  using enum BinningRequest::Method;
  if (input.has_slots[column]) return given_slots;
  const SampleType type = input.type_of(column);
  const bool is_short_float = type == SampleType::f16 || type == SampleType::bf16;
  return is_short_float && input.location.memory == Memory::device &&
                 input.samples <= tuning::most_widened_on_device
             ? as_floats
             : usual;
}

bool pays_by_value(SampleType type, std::uint64_t samples, const Options& options) {
  using enum SampleType;
  if (names_method(options)) return false;
  if (type == u8 || type == i8) return samples >= tuning::least_bytes_by_value;
  return (type == u16 || type == i16) && samples >= tuning::least_shorts_by_value;
}

Plan make_plan(const PlanInputs& inputs, Strategy strategy) {
  const auto& [input, settings, totals, processors] = inputs;
  const Options& options = settings.options;
  Plan plan;
  if (strategy == Strategy::as_asked) {
    plan_requested(plan, inputs);
  } else {
    plan_automatic(plan, inputs, strategy);
  }
  // A profiler or debugger may make a launch wait for its blocks, so another thread must serve
  // them.
  if (plan.serves_blocks() && plan.threads() == 1 && processors.cores > 1) ++plan.feeders;
  const bool expects_threads =
      options.threads ? options.threads > 0U : options.split.kind() == Split::Kind::dynamic;
  if (input.location.memory == Memory::device && expects_threads) {
    plan.note = "the input is in device memory, so only the GPU counts";
  }
  const bool claims_singly = plan.blocks_claim && !settings.policy.is_adaptive();
  const std::uint64_t usual_chunk_bytes =
      std::clamp(std::bit_floor(input.bytes() / tuning::usual_chunks), tuning::least_chunk_bytes,
                 claims_singly ? tuning::most_single_chunk_bytes : tuning::most_chunk_bytes);
  plan.chunk_samples = options.chunk_bytes
                           ? std::max<std::uint64_t>(*options.chunk_bytes / input.sample_bytes, 1)
                           : std::bit_floor(usual_chunk_bytes / input.sample_bytes);
  const std::uint64_t samples_each = input.samples / std::max(plan.cpu_workers, 1U);
  plan.private_tables = totals.words() <= tuning::max_private_cells &&
                        totals.words() <= std::max(tuning::most_cells_per_sample * samples_each,
                                                   tuning::few_samples * 2);
  return plan;
}

}  // namespace cohist::engine
