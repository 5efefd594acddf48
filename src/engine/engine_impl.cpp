#include "src/engine/engine_impl.hpp"

#include <optional>
#include <string>
#include <utility>

#include "src/core/sample_values.hpp"
#include "src/engine/recode.hpp"
#include "src/engine/reductions/collect_keys.hpp"
#include "src/engine/reductions/count_records.hpp"
#include "src/engine/reductions/count_samples.hpp"
#include "src/engine/reductions/find_extent.hpp"
#include "src/engine/reductions/gather_values.hpp"
#include "src/engine/reductions/sum_records.hpp"
#include "support/profiler_range.hpp"
#include "support/require.hpp"

namespace cohist::engine {

Report EngineImpl::fill(const Layout& layout, const core::Slots& slots, const Records& records,
                        const Options& options) {
  if (!slots.are_on_device) {
    Input input = describe(records, &layout, platform_);
    return count(
        layout, [&] { return slots; }, input, options);
  }
  // As a batch, even a single row goes to the kernels whose cells are slots.
  Layout batch = layout;
  Records rows = records;
  batch.batch.insert(batch.batch.begin(), 1);
  for (std::vector<Array>* const arrays : {&rows.columns, &rows.keep, &rows.skip}) {
    for (Array& array : *arrays) {
      array.shape.insert(array.shape.begin(), 1);
      if (!array.strides.empty()) array.strides.insert(array.strides.begin(), 0);
    }
  }
  Input input = describe(rows, &batch, platform_);
  check_is_beside(input, slots.data,
                  slots.rows * (slots.row_slots - core::slots_beside_bins) * sizeof(std::uint64_t));
  Options on_host_worklist = options;
  on_host_worklist.worklist = Worklist::host;
  if (options.worklist == Worklist::shared || (options.devices && options.devices->size() > 1))
    throw InvalidArgument("counts that stay in device memory need one GPU and the host worklist");
  return count(
      batch, [&] { return slots; }, input, on_host_worklist);
}

Report EngineImpl::count(const Layout& layout, const std::function<core::Slots()>& get_slots,
                         Input& input, const Options& options) {
  const bool is_simple = input.is_contiguous() && is_plain(layout);
  if (!is_simple) check_options_for_records(options);
  const Settings settings(options, input);

  const std::lock_guard lock(mutex_);
  const support::ProfilerRange range("cohist fill");
  const std::uint64_t began = support::nanoseconds();
  const core::Slots slots = get_slots();
  const std::vector copies = recode(input, layout.axes, options);
  if (input.is_contiguous()) {
    if (!is_simple) return count_nothing(input, settings, began);
    SampleCounting counting(layout.axes.front(), slots, input, settings, counting_);
    return execute(counting, input, settings, began);
  }
  if (layout.weights == Weights::none) {
    RecordCounting counting(layout.axes, slots, input, counting_);
    return execute(counting, input, settings, began);
  }
  core::ExactSums sums(std::get<kernels::RecordLayout>(input.arrays).summing, slots.count());
  Report report = sum(sums, input, layout.axes, settings, began);
  // Once it has begun to add, nothing may stop it.
  sums.round_into(slots, [&](std::uint64_t cells, const auto& work) {
    cpu_.in_parallel(cells, tuning::cells_per_rounding_thread, cores_, {.threads = options.threads},
                     work);
  });
  return report;
}

/// Empty records add nothing, but the caller still gets a report, and wrong options are refused.
Report EngineImpl::count_nothing(Input& input, const Settings& settings, std::uint64_t began) {
  const Histogram unused(Axis::integer(1, 0, 1));
  SampleCounting counting(unused.axis(), core::Slots(unused), input, settings, counting_);
  return execute(counting, input, settings, began);
}

std::vector<std::vector<std::uint32_t>> EngineImpl::recode(Input& input, std::span<const Axis> axes,
                                                           const Options& options) {
  std::vector<std::vector<std::uint32_t>> copies;
  for (unsigned column = 0; column < axes.size(); ++column) {
    const Axis& axis = axes[column];
    if (core::Labels::table_of(axis).size > 0) continue;
    const bool finds_slots = pays_to_find_slots(input, axis, options);
    if (!finds_slots && !pays_to_widen(input, column, options)) continue;
    // Once an axis is used a second time, planning a 16-bit binner for it is likely to pay.
    if (counting_.binnings.knows(column, axis) || is_planned_at_once(axis, input.type_of(column)))
      continue;
    copies.push_back(finds_slots ? find_slots(input, column, axis) : widen(input, column));
  }
  return copies;
}

Report EngineImpl::sum_weights(core::ExactSums& sums, const Layout& layout, const Records& records,
                               const Options& options) {
  Input input = describe(records, &layout, platform_);
  check_options_for_records(options);
  const Settings settings(options, input);
  const std::lock_guard lock(mutex_);
  const std::uint64_t began = support::nanoseconds();
  if (input.is_contiguous()) return count_nothing(input, settings, began);
  const std::vector copies = recode(input, layout.axes, options);
  return sum(sums, input, layout.axes, settings, began);
}

Report EngineImpl::sum_values(core::ExactSums& sums, const GroupedValues& values, bool skips_nan,
                              const Options& options) {
  Input input = describe_values(values, Segments::as_in_memory);
  if (input.samples > 0) std::get<kernels::RecordLayout>(input.arrays).window.skips_nan = skips_nan;
  return sum(sums, input, values.axes, options);
}

Report EngineImpl::sum_weighted(core::ExactSums& sums, const GroupedValues& values,
                                const kernels::ValueStage& stage, const kernels::Weighing& weighing,
                                const Options& options) {
  Input input = describe_values(values, Segments::one);
  if (auto* const records = std::get_if<kernels::RecordLayout>(&input.arrays)) {
    records->values = {records->values.keys, stage.brackets, stage.first_bracket};
    records->weighing = weighing;
    records->segment_cells = static_cast<kernels::Cell>(sums.cells());
  }
  return sum(sums, input, values.axes, options);
}

Report EngineImpl::sum(core::ExactSums& sums, Input& input, std::span<const Axis> axes,
                       const Options& options) {
  check_options_for_records(options);
  const Settings settings(options, input);
  if (input.samples == 0) return {};
  const std::lock_guard lock(mutex_);
  const std::uint64_t began = support::nanoseconds();
  const std::vector copies = recode(input, axes, options);
  return sum(sums, input, axes, settings, began);
}

Report EngineImpl::sum(core::ExactSums& sums, Input& input, std::span<const Axis> axes,
                       const Settings& settings, std::uint64_t began) {
  const support::ProfilerRange range("cohist sums");
  auto& records = std::get<kernels::RecordLayout>(input.arrays);
  support::require(records.segments * records.segment_cells == sums.cells(),
                   "a block has other rows than the whole");
  records.summing = sums.summing();
  const bool is_sampled =
      input.location.memory != Memory::device && core::is_floating(records.summed_type());
  Windows windows(records, is_sampled ? sample_exponents(records) : on_device_, is_sampled);
  RecordSumming summing(axes, sums, input, counting_);
  Report report = execute(summing, input, settings, began);
  if (!is_sampled) on_device_ = flagged_exponents(summing.flags(), on_device_);
  while (windows.advance(summing.flags()))
    report.seconds += execute(summing, input, settings, support::nanoseconds()).seconds;
  return report;
}

Extent EngineImpl::extent(const Samples& samples, const Options& options) {
  Input input = describe(samples, nullptr, platform_);
  return find_extent(input, 0, options);
}

std::vector<Extent> EngineImpl::extents(const Records& records, const Options& options) {
  Input input = describe(records, nullptr, platform_);
  std::vector<Extent> found;
  for (unsigned column = 0; column < records.columns.size(); ++column) {
    const auto* const layout = std::get_if<kernels::RecordLayout>(&input.arrays);
    if (const auto alone = layout != nullptr ? contiguous_column(*layout, column) : std::nullopt) {
      found.push_back(extent(*alone, options));
    } else {
      found.push_back(find_extent(input, column, options));
    }
    found.back().type = records.columns[column].type;  // an empty input keeps no column's type
  }
  return found;
}

Extent EngineImpl::find_extent(Input& input, unsigned column, const Options& options) {
  const Options where_it_lies = options_for_extent(Settings(options, input), input);
  const Settings settings(where_it_lies, input);
  const std::lock_guard lock(mutex_);
  const support::ProfilerRange range("cohist extent");
  ExtentFinding finding(input, column, counting_.instruction_set);
  execute(finding, input, settings, support::nanoseconds());
  return finding.result;
}

Report EngineImpl::sift_values(const SiftPass& pass, Input& input, std::span<const Axis> axes,
                               const Options& options) {
  const bool keeps = pass.few != nullptr && pass.few->kept.values != nullptr;
  check_options_for_records(options);
  const Options own = keeps ? options_for_one_side(options, input) : options;
  const Settings settings(own, input);
  if (input.samples == 0) return {};
  const std::lock_guard lock(mutex_);
  const support::ProfilerRange range("cohist buckets");
  const std::uint64_t began = support::nanoseconds();
  ValueSifting sifting(pass, input, axes, counting_);
  return execute(sifting, input, settings, began);
}

Report EngineImpl::select_rows(Input& input, const kernels::RowQuantiles& wanted,
                               std::uint64_t* result, const Options& options) {
  Options where_it_lies = options_for_one_side(options, input);
  if (wanted.rows == 1 && input.location.memory != Memory::device) where_it_lies.threads = 1;
  const std::lock_guard lock(mutex_);
  const support::ProfilerRange range("cohist rows");
  RowSelection selection(std::get<kernels::RecordLayout>(input.arrays), wanted, result, counting_);
  return execute(selection, input, {where_it_lies, input}, support::nanoseconds());
}

Report EngineImpl::gather_values(const kernels::ValueStage& stage, Input& input,
                                 std::span<const Axis> axes, const Options& options) {
  const Options where_it_lies = options_for_one_side(options, input);
  const std::lock_guard lock(mutex_);
  const support::ProfilerRange range("cohist gather");
  const std::uint64_t began = support::nanoseconds();
  const std::vector copies = recode(input, axes, options);
  ValueGathering gathering(stage, input, axes, counting_);
  return execute(gathering, input, {where_it_lies, input}, began);
}

std::optional<std::vector<std::uint64_t>> EngineImpl::collect_keys(kernels::KeySet set,
                                                                   const GroupedValues& values,
                                                                   const Options& options,
                                                                   Report& report) {
  Input input = describe_values(values, Segments::one);
  const Options where_it_lies = options_for_one_side(options, input);
  if (input.samples == 0) return std::vector<std::uint64_t>();
  const std::lock_guard lock(mutex_);
  const support::ProfilerRange range("cohist labels");
  KeyCollection collection(set, input, counting_);
  report = execute(collection, input, {where_it_lies, input}, support::nanoseconds());
  return std::move(collection.keys);
}

Scratch EngineImpl::scratch(const InputLocation& location, std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  const int device = location.memory == Memory::device ? location.device : -1;
  if (scratch_.memory.use_count() == 1 && scratch_.device == device && scratch_.bytes >= bytes)
    return scratch_.memory;
  scratch_ = {};
  bytes = std::max(bytes, std::min<std::size_t>(std::bit_ceil(bytes), tuning::most_copied_bytes));
  const Scratch memory =
      device >= 0 ? platform_.allocate(bytes, device)
                  : Scratch(support::zeroed<std::byte>(bytes).release(), support::Free());
  if (bytes <= tuning::most_copied_bytes) scratch_ = {memory, bytes, device};
  return memory;
}

void EngineImpl::check_is_beside(const Input& input, const void* result, std::size_t bytes) {
  const InputLocation target = platform_.locate(result, bytes);
  support::require(input.location.memory == Memory::device && target.memory == Memory::device &&
                       input.location.device == target.device,
                   "a result can stay in device memory only on the GPU that has the samples");
}

void EngineImpl::in_parallel(std::uint64_t items, std::uint64_t each, const Options& options,
                             const std::function<void(support::Range)>& work) {
  if (items <= each) return work({0, items});
  const std::lock_guard lock(mutex_);
  cpu_.in_parallel(items, each, cores_, options, work);
}

Report EngineImpl::execute(Reduction& reduction, Input& input, const Settings& settings,
                           std::uint64_t began) {
  try {
    return attempt(reduction, input, settings, began);
  } catch (const DeviceError& error) {
    if (!settings.gpu_is_optional) throw;
    gpus_.give_up(settings.devices.front(), error.what());
  }
  return attempt(reduction, input, settings, began);
}

Report EngineImpl::attempt(Reduction& reduction, Input& input, const Settings& settings,
                           std::uint64_t began) {
  Job job{{input, settings, reduction.totals_shape(), {.cores = cores_}}, {}};
  const std::uint64_t waited_before = gpus_.nanoseconds_waited();
  const std::vector<Gpu*> gpus = gpus_.find(settings, input.location, job.processors);
  job.began = began + gpus_.nanoseconds_waited() - waited_before;
  job.starts_gpu = job.began > began;

  const std::vector<Strategy> strategies = promising_strategies(job);
  const bool is_tuned = strategies.size() > 1;
  const Autotuner::Kind kind =
      is_tuned ? Autotuner::Kind(job, reduction.work()) : Autotuner::Kind();
  const Strategy strategy = is_tuned ? autotuner_.choose(kind, strategies) : strategies.front();
  job.plan = make_plan(job, strategy);
  if (settings.options.threads > 0U) {
    cpu_.pool.require(job.plan.threads());
  } else if (const unsigned threads = cpu_.pool.reserve(job.plan.threads());
             threads < job.plan.threads()) {
    job.processors.cores = threads;
    job.plan = make_plan(job, strategy);
  }
  if (job.plan.staged) job.buffer_samples = input.lay_out_buffer(job.plan.staging_bytes());

  Report report{0, job.plan.worklist, input.location.memory, {}, job.plan.note, {}};
  const double planning = job.plan.few ? 0 : job.seconds_at(support::nanoseconds());
  run(job, reduction, cpu_, gpus_, gpus, report);

  // The result is delivered, so nothing may throw from here on.
  report.seconds = job.seconds_at(support::nanoseconds());
  report.gpu_start_seconds = static_cast<double>(job.began - began) * 1e-9;
  if (std::string note = gpus_.take_note(); !note.empty()) report.note = std::move(note);
  const double running = report.seconds - planning;
  if (is_tuned) autotuner_.record(kind, strategy, running / static_cast<double>(input.bytes()));
  const bool gpu_is_cold = job.processors.gpu == GpuState::cold;
  if (job.plan.gpu_joins_late || (gpu_is_cold && input.location.memory == Memory::pinned)) {
    gpus_.add_time_spent_without(running);
  }
  return report;
}

}  // namespace cohist::engine
