#include "cohist/engine.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "python/src/bindings.hpp"
#include "python/src/histogram.hpp"
#include "python/src/records.hpp"
#include "python/src/without_gil.hpp"
#include "src/engine/engine_impl.hpp"
#include "src/query/range_query.hpp"

namespace cohist::python {
namespace {

Report fill(Engine& engine, CopyOnWriteHistogram& target, nb::handle arrays, const Options& options,
            bool is_main_thread) {
  const Records records = records_of(arrays);
  return target.change([&](Histogram& histogram) {
    Report report;
    run_released(options, is_main_thread,
                 [&](const Options& all) { report = engine.fill(histogram, records, all); });
    return report;
  });
}

/// Into zeroed slots of the right number in host memory, or else into bins on the GPU.
Report fill_at(Engine& engine, std::uintptr_t address, bool on_device, std::vector<Axis> axes,
               int weights, nb::handle arrays, const Options& options, bool is_main_thread) {
  const Records records = records_of(arrays);
  const Layout layout{std::move(axes), static_cast<Weights>(weights),
                      nb::cast<std::vector<std::uint64_t>>(arrays[4])};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): it comes from address_of or a Tensor
  core::Slots slots(reinterpret_cast<void*>(address), layout);
  slots.are_on_device = on_device;
  Report report;
  run_released(options, is_main_thread, [&](const Options& all) {
    report = engine::impl_of(engine).fill(layout, slots, records, all);
  });
  return report;
}

nb::list extents(Engine& engine, nb::handle arrays, const Options& options, bool is_main_thread) {
  const Records records = records_of(arrays);
  std::vector<Extent> found;
  run_released(options, is_main_thread,
               [&](const Options& all) { found = engine.extents(records, all); });
  nb::list ranges;
  for (const Extent& extent : found) ranges.append(tuple_of(extent));
  return ranges;
}

/// The axis with a bin for each value, if so many samples in host memory are best counted on that.
std::optional<Axis> axis_by_value(int type_number, std::uint64_t samples, const Options& options) {
  const auto type = static_cast<SampleType>(type_number);
  if (!engine::pays_by_value(type, samples, options)) return std::nullopt;
  return engine::axis_of_values(type);
}

/// No alpha is the automatic split. The enumerations are given by their numbers.
void make_options(Options* options, std::optional<double> alpha, std::optional<unsigned> threads,
                  std::optional<std::vector<int>> devices, std::optional<int> worklist,
                  std::optional<unsigned> blocks, std::optional<unsigned> block_threads,
                  std::optional<std::uint64_t> chunk_bytes, std::optional<std::string> policy,
                  std::optional<int> kernel, int partition, bool trace) {
  Split split = Split::automatic();
  if (alpha) split = *alpha < 0 || *alpha > 1 ? Split::dynamic() : Split::fixed(*alpha);
  new (options) Options{.split = split,
                        .threads = threads,
                        .devices = std::move(devices),
                        .blocks = blocks,
                        .block_threads = block_threads,
                        .chunk_bytes = chunk_bytes,
                        .policy = std::move(policy),
                        .partition = static_cast<Partition>(partition),
                        .trace = trace};
  if (worklist) options->worklist = static_cast<Worklist>(*worklist);
  if (kernel) options->kernel = static_cast<Kernel>(*kernel);
}

/// As nested tuples, in the order of the fields.
nb::tuple describe_report(const Report& report) {
  nb::list workers;
  for (const WorkerReport& worker : report.workers) {
    workers.append(nb::make_tuple(static_cast<int>(worker.kind), worker.index, worker.samples,
                                  worker.claims, worker.chunks, worker.bytes, worker.busy_seconds,
                                  worker.waiting_seconds, worker.finish_seconds));
  }
  nb::list lanes;
  for (const Lane& lane : report.trace) {
    nb::list spans;
    for (const Span& span : lane.spans) {
      spans.append(
          nb::make_tuple(static_cast<int>(span.activity), span.start, span.end, span.samples));
    }
    lanes.append(nb::make_tuple(lane.name, spans));
  }
  return nb::make_tuple(report.seconds, static_cast<int>(report.worklist),
                        static_cast<int>(report.memory), workers, lanes, report.gpu_start_seconds);
}

}  // namespace

void bind_engine(nb::module_& module) {
  using nb::literals::operator""_a;
  nb::class_<Options>(module, "Options")
      .def("__init__", make_options, "alpha"_a.none(), "threads"_a.none(), "devices"_a.none(),
           "worklist"_a.none(), "blocks"_a.none(), "block_threads"_a.none(), "chunk_bytes"_a.none(),
           "policy"_a.none(), "kernel"_a.none(), "partition"_a, "trace"_a);
  nb::class_<Report>(module, "Report")
      .def_ro("note", &Report::note)
      .def("describe", describe_report);
  nb::class_<Engine>(module, "Engine")
      .def(nb::init())
      .def("fill", fill)
      .def("fill_at", fill_at)
      .def("extents", extents);
  module.def("axis_by_value", axis_by_value);
}

}  // namespace cohist::python
