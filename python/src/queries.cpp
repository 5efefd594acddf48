// Quantiles and statistics. In the Records of these functions, the last column has the values.
#include <cstring>

#include "python/src/records.hpp"
#include "python/src/without_gil.hpp"
#include "src/core/sample_values.hpp"
#include "src/query/quantile_query.hpp"
#include "src/query/statistics_query.hpp"

namespace cohist::python {
namespace {

using engine::GroupCells;
using engine::QuantileRule;
using engine::Selection;

template <class... Element>
using Buffer = nb::ndarray<Element..., nb::c_contig, nb::device::cpu>;

/// A Dask chunk or a dataset's piece need not be what its array declared, so nothing is written
/// until this has passed.
void check_shape(bool fits) {
  if (!fits) throw nb::value_error("a block of the values has another shape than was declared");
}

void check_type(const GroupedValues& values, const QuantileRule& rule) {
  if (values.values.type != rule.type)
    throw nb::type_error("a block of the values has another type than the whole");
}

/// The first columns go with the axes.
GroupedValues values_of(nb::handle arrays, std::vector<Axis> axes) {
  Records records = records_of(arrays);
  const Array values = records.columns.back();
  records.columns.resize(axes.size());
  return {values,
          std::move(records.columns),
          std::move(axes),
          nb::len(nb::object(arrays[4])),
          std::move(records.keep),
          std::move(records.skip)};
}

/// Calls work(Passes&) without the GIL, and returns the last pass's report.
template <class Work>
Report run_passes(Engine& engine, const Options& options, bool is_main_thread, const Work& work) {
  Report report;
  run_released(options, is_main_thread, [&](const Options& all) {
    engine::Passes passes{engine::impl_of(engine), all};
    work(passes);
    report = std::move(passes.report);
  });
  return report;
}

/// A rule, and the type in which its results are stored.
struct TypedRule {
  /// The results go to an array with the shape (quantiles, groups).
  [[nodiscard]] engine::TakeQuantile storing_in(const Buffer<>& results, std::size_t groups) const {
    const std::size_t quantiles = rule.q.size();
    check_shape(results.nbytes() == quantiles * groups * size_of(stored));
    return [=, type = stored, data = static_cast<std::byte*>(results.data())](std::size_t index,
                                                                              Number value) {
      const std::uint64_t bits = core::bits_of(type, value);
      const std::size_t place = index % quantiles * groups + index / quantiles;
      core::with_bits_of(type, [&]<class Bits>(Bits) {
        const auto own = static_cast<Bits>(bits);
        std::memcpy(data + place * sizeof own, &own, sizeof own);
      });
    };
  }

  QuantileRule rule;
  SampleType stored;
};

/// A method of -1 is the median.
void make_rule(TypedRule* self, int type, std::vector<double> q, int method, int nans,
               int position_type, int result_type, bool interpolates) {
  const auto samples = static_cast<SampleType>(type);
  QuantileRule rule =
      method < 0 ? QuantileRule::median(samples, {})
                 : QuantileRule(samples, {std::move(q), static_cast<QuantileMethod>(method)});
  const auto stored = static_cast<SampleType>(result_type);
  rule.nans = static_cast<engine::Nans>(nans);
  rule.position_type = static_cast<SampleType>(position_type);
  rule.interpolates = rule.interpolates && interpolates;
  if (core::is_floating(stored)) rule.result_type = stored;
  new (self) TypedRule{std::move(rule), stored};
}

nb::tuple quantiles(Engine& engine, const TypedRule& typed, nb::handle arrays,
                    std::vector<Axis> axes, const Buffer<>& results, const Options& options,
                    bool is_main_thread) {
  const GroupedValues values = values_of(arrays, std::move(axes));
  check_type(values, typed.rule);
  const engine::TakeQuantile take = typed.storing_in(results, GroupCells(values).groups());
  std::uint64_t empty_groups = 0;
  Report report = run_passes(engine, options, is_main_thread, [&](engine::Passes& passes) {
    empty_groups = engine::find_quantiles(passes, values, typed.rule, take);
  });
  return nb::make_tuple(std::move(report), empty_groups);
}

Report sift(Engine& engine, const Selection& selection, nb::handle arrays, std::vector<Axis> axes,
            const Buffer<std::uint64_t>& buckets, const Options& options, bool is_main_thread) {
  const GroupedValues values = values_of(arrays, std::move(axes));
  check_type(values, selection.rule());
  const GroupCells groups(values);
  check_shape(groups.rows == selection.groups().rows &&
              groups.row_bins == selection.groups().row_bins &&
              buckets.size() == selection.sieve().words());
  return run_passes(engine, options, is_main_thread, [&](engine::Passes& passes) {
    engine::sift(passes, values, selection.sieve(), {buckets.data(), buckets.size()});
  });
}

/// The statistics of each group, over all the blocks so far.
struct RunningStatistics {
  std::vector<Statistics> groups;
};

Report summarise(Engine& engine, RunningStatistics& summary, nb::handle arrays,
                 std::vector<Axis> axes, bool wants_sum, bool wants_deviation,
                 const Options& options, bool is_main_thread) {
  const GroupedValues values = values_of(arrays, std::move(axes));
  check_shape(summary.groups.empty() || summary.groups.size() == GroupCells(values).groups());
  return run_passes(engine, options, is_main_thread, [&](engine::Passes& passes) {
    std::vector<Statistics> found =
        engine::find_statistics(passes, values, {wants_sum, wants_deviation});
    for (std::size_t group = 0; group < summary.groups.size(); ++group)
      found[group] += summary.groups[group];
    summary.groups = std::move(found);
  });
}

/// `reals` has a row for each of count, sum, mean, deviation, min and max. Returns whether all sums
/// fit `whole_sums`, which has the given type.
bool copy_summary(const RunningStatistics& summary, const Buffer<double>& reals,
                  const Buffer<std::uint64_t>& whole_sums, int type) {
  const std::size_t groups = summary.groups.size();
  check_shape(groups == 0 || (reals.size() == 6 * groups && whole_sums.size() == groups));
  bool all_fit = true;
  for (std::size_t group = 0; const Statistics& own : summary.groups) {
    double* place = reals.data() + group;
    for (const Number value : {static_cast<Number>(own.count), own.sum, Number{own.mean()},
                               Number{own.deviation()}, own.min, own.max}) {
      *place = static_cast<double>(value);
      place += groups;
    }
    const std::uint64_t bits = core::bits_of(static_cast<SampleType>(type), own.sum);
    all_fit = all_fit && core::value_of(static_cast<SampleType>(type), bits) == own.sum;
    whole_sums.data()[group++] = bits;
  }
  return all_fit;
}

}  // namespace

void bind_answers(nb::module_& module) {
  nb::class_<TypedRule>(module, "QuantileRule").def("__init__", make_rule);
  nb::class_<Selection>(module, "Selection")
      .def("__init__",
           [](Selection* self, const TypedRule& typed, std::uint64_t rows, std::uint64_t bins,
              const std::vector<std::uint64_t>& saved) {
             new (self) Selection(typed.rule, {rows, bins}, Selection::unknown_size);
             self->restore(saved);
           })
      .def_prop_ro("is_done", &Selection::is_done)
      .def_prop_ro("most_passes", &Selection::most_passes)
      .def_prop_ro("words", [](const Selection& self) { return self.sieve().words(); })
      .def("save", &Selection::save)
      .def("advance",
           [](Selection& self, const Buffer<const std::uint64_t>& buckets) {
             self.advance({buckets.data(), buckets.size()});
           })
      .def("deliver", [](const Selection& self, const TypedRule& typed, const Buffer<>& results) {
        return self.deliver(typed.storing_in(results, self.groups().groups()));
      });
  nb::class_<RunningStatistics>(module, "RunningStatistics")
      .def(nb::init())
      .def("copy_to", copy_summary)
      .def("extent", [](const RunningStatistics& self) {
        return tuple_of({.min = self.groups.at(0).min, .max = self.groups.at(0).max});
      });
  module.def("quantiles", quantiles);
  module.def("sift", sift);
  module.def("summarise", summarise);
}

}  // namespace cohist::python
