#include "cohist/engine.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "python/src/bindings.hpp"
#include "python/src/histogram.hpp"
#include "python/src/records.hpp"
#include "python/src/without_gil.hpp"
#include "src/engine/engine_impl.hpp"
#include "src/query/block.hpp"
#include "support/require.hpp"

namespace cohist::python {
namespace {

Report fill(Engine& engine, CopyOnWriteHistogram& target, nb::handle arrays,
            const Options& options) {
  const Records records = records_of(arrays);
  return target.change([&](Histogram& histogram) {
    Report report;
    run_released(options,
                 [&](const Options& all) { report = engine.fill(histogram, records, all); });
    return report;
  });
}

/// `view` is of an array on the GPU, which gets the counts.
Report fill_on_device(Engine& engine, nb::handle view, const Axis& axis, nb::handle arrays,
                      const Options& options) {
  const Records records = records_of(arrays);
  const Layout layout{{axis}, Weights::none, nb::cast<std::vector<std::uint64_t>>(arrays[4])};
  const Array out = array_of(view);
  Array wanted{out.data, SampleType::i64, layout.batch};
  wanted.shape.push_back(axis.bins());
  bool fits = out.type == wanted.type && out.shape == wanted.shape;
  const std::vector<std::int64_t> dense = query::strides_of(wanted);
  for (std::size_t at = 0; fits && at < dense.size(); ++at)
    fits = out.shape[at] <= 1 || out.strides.at(at) == dense[at];
  support::require(fits,
                   "out in device memory must be contiguous, and have the shape of the counts");
  core::Slots slots(const_cast<void*>(out.data), layout);
  Report report;
  run_released(options, [&](const Options& all) {
    report = engine::impl_of(engine).fill(layout, slots, records, all);
  });
  return report;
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
      .def("fill_on_device", fill_on_device);
}

}  // namespace cohist::python
