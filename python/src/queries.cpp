// The queries, and the loop that answers them.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <cstring>
#include <functional>

#include "python/src/blocks.hpp"
#include "python/src/histogram.hpp"
#include "python/src/without_gil.hpp"
#include "src/query/count_query.hpp"
#include "src/query/label_query.hpp"
#include "src/query/quantile_query.hpp"
#include "src/query/weighted_statistics_query.hpp"

namespace cohist::python {
namespace {

using query::MergeableQuery;

/// A query, the form that its blocks must have, and how Python gets its result.
struct Question {
  template <class Own>
  Question(Form declared, std::unique_ptr<Own> own, nb::object (*result_of)(Own&))
      : form(std::move(declared)),
        result([result_of, made = own.get()] { return result_of(*made); }),
        query(std::move(own)) {}

  /// The result takes the query's memory with it.
  [[nodiscard]] query::Query& open() const {
    if (!query) throw nb::value_error("the query has given its result");
    return *query;
  }

  [[nodiscard]] MergeableQuery& mergeable() const { return dynamic_cast<MergeableQuery&>(open()); }

  Form form;
  std::function<nb::object()> result;
  std::unique_ptr<query::Query> query;
};

OwnedBytes bytes_in(query::Column column) {
  const std::span bytes = column.bytes();
  return {bytes, std::make_shared<query::Column>(std::move(column))};
}

nb::list list_of(const std::vector<Extent>& extents) {
  nb::list pairs;
  for (const Extent& extent : extents) pairs.append(tuple_of(extent));
  return pairs;
}

/// With `options`, a plain histogram of the one column is to follow.
Question range_query(nb::handle declared, std::size_t columns, const Options* options,
                     bool is_of_labels) {
  Form form(declared);
  if (columns > form.columns.size()) throw nb::value_error("there are not so many columns");
  const bool is_plain = form.columns.size() == 1 && !form.weights && form.batch.empty();
  auto own = options != nullptr && is_plain
                 ? std::make_unique<query::RangeQuery>(form.columns.front(), form.size.value_or(0),
                                                       *options)
                 : std::make_unique<query::RangeQuery>(std::span(form.columns).first(columns));
  own->heeds_all_masks = !is_of_labels;
  return {std::move(form), std::move(own),
          +[](query::RangeQuery& done) -> nb::object { return list_of(done.extents()); }};
}

/// Its result is the words of the histogram's slots.
Question count_query(nb::handle declared, std::vector<Axis> axes, int weights, bool keeps_squares,
                     const Question* range, bool gives_reals) {
  Form form(declared);
  Layout layout{std::move(axes), static_cast<Weights>(weights), form.batch};
  auto own =
      range != nullptr
          ? std::make_unique<query::CountQuery>(
                std::move(layout), dynamic_cast<query::RangeQuery&>(range->open()), keeps_squares)
          : std::make_unique<query::CountQuery>(std::move(layout), keeps_squares);
  own->gives_reals = gives_reals;
  return {std::move(form), std::move(own), +[](query::CountQuery& done) {
            return nb::cast(bytes_of(std::make_shared<Histogram>(std::move(done).finish())));
          }};
}

query::Grouping grouping_of(const Form& form, std::vector<Axis> axes) {
  return {form.columns.back(), std::move(axes), form.batch, form.weights.has_value()};
}

/// A method of -1 is the median.
void make_rule(query::QuantileRule* self, int type, std::vector<double> q, int method, int nans,
               int position_type, int result_type, bool interpolates) {
  using query::QuantileRule;
  const SampleType samples = sample_type_of(type);
  QuantileRule rule =
      method < 0 ? QuantileRule::median(samples, {})
                 : QuantileRule(samples, {std::move(q), static_cast<QuantileMethod>(method)});
  rule.nans = static_cast<query::Nans>(nans);
  rule.position_type = sample_type_of(position_type);
  rule.stored_type = sample_type_of(result_type);
  rule.interpolates = rule.interpolates && interpolates;
  if (core::is_floating(rule.stored_type)) rule.result_type = rule.stored_type;
  new (self) QuantileRule(std::move(rule));
}

/// Its result is the quantiles, and the number of groups with no value. `out` may have the address
/// and the type of an array beside the values, which then gets the quantiles.
Question quantile_query(nb::handle declared, std::vector<Axis> axes, query::QuantileRule rule,
                        bool has_bounded_passes,
                        std::optional<std::pair<std::uintptr_t, int>> out) {
  Form form(declared);
  if (out) rule.stored_type = sample_type_of(out->second);
  const query::Expected expected =
      has_bounded_passes ? query::Expected{{}, query::Passes::bounded} : query::Expected{form.size};
  auto own = std::make_unique<query::QuantileQuery>(
      rule, query::Grouping{rule.type, std::move(axes), form.batch, form.weights.has_value()},
      expected);
  if (out) own->out = std::bit_cast<std::byte*>(out->first);
  return {std::move(form), std::move(own), +[](query::QuantileQuery& done) -> nb::object {
            query::FoundQuantiles found = std::move(done).finish();
            return nb::make_tuple(bytes_in(std::move(found.values)), found.empty_groups);
          }};
}

/// Its result is the bits of the labels, in 64-bit words.
Question label_query(nb::handle declared) {
  Form form(declared);
  auto own = std::make_unique<query::LabelQuery>(form.columns.front());
  return {std::move(form), std::move(own), +[](query::LabelQuery& done) {
            const auto labels =
                std::make_shared<std::vector<std::uint64_t>>(std::move(done).finish());
            return nb::cast(OwnedBytes{std::as_writable_bytes(std::span(*labels)), labels});
          }};
}

template <class Own>
nb::object columns_of(Own& done) {
  nb::list columns;
  for (query::Column& column : std::move(done).finish()) {
    const auto type = static_cast<int>(column.type());
    columns.append(nb::make_tuple(type, bytes_in(std::move(column))));
  }
  return columns;
}

/// Its result has the type and the bytes of each statistic. With weights it has all, and then the
/// sums of the weights.
Question statistics_query(nb::handle declared, std::vector<Axis> axes,
                          const std::vector<std::size_t>& statistics, bool skips_nan) {
  using query::StatisticsQuery, query::WeightedStatisticsQuery;
  Form form(declared);
  const query::Grouping grouping = grouping_of(form, std::move(axes));
  if (grouping.has_weights) {
    return {std::move(form), std::make_unique<WeightedStatisticsQuery>(grouping, skips_nan),
            columns_of<WeightedStatisticsQuery>};
  }
  std::vector<query::Statistic> wanted;
  for (const std::size_t one : statistics) {
    if (one >= query::statistic_count) throw nb::value_error("there is no such statistic");
    wanted.push_back(static_cast<query::Statistic>(one));
  }
  return {std::move(form),
          std::make_unique<StatisticsQuery>(grouping, std::move(wanted), skips_nan),
          columns_of<StatisticsQuery>};
}

/// Calls work(Runner&) without the GIL, and returns the report of its last run.
template <class Work>
Report with_runner(Engine& engine, const Options& options, const Work& work) {
  Report report;
  run_released(options, [&](const Options& all) {
    query::Runner runner(engine, all);
    work(runner);
    report = std::move(runner.report);
  });
  return report;
}

Report run_on_records(Engine& engine, const Question& question, nb::handle records,
                      const Options& options) {
  const query::Block whole = block_of(records);
  question.form.check(whole.records);
  return with_runner(engine, options, [&, &own = question.open()](query::Runner& runner) {
    run(own, whole, runner);
  });
}

Report run_on_blocks(Engine& engine, const Question& question, Blocks& blocks, bool is_followed,
                     const Options& options) {
  blocks.form.check_is(question.form);
  return with_runner(engine, options, [&, &own = question.open()](query::Runner& runner) {
    run(own, blocks, runner, is_followed ? query::Later::likely : query::Later::none);
  });
}

Report add(Engine& engine, const Question& question, nb::handle records, const Options& options) {
  const query::Block block = block_of(records);
  question.form.check(block.records);
  return with_runner(engine, options, [&, &own = question.open()](query::Runner& runner) {
    own.add(block, runner);
  });
}

nb::bytes save(const Question& question) {
  query::Message message;
  {
    const MergeableQuery& own = question.mergeable();
    const WithoutGil released;
    own.save(message);
  }
  return nb::bytes(message.data(), message.size() * sizeof(std::uint64_t));
}

void merge(const Question& question, const nb::bytes& saved) {
  query::Message message(saved.size() / sizeof(std::uint64_t));
  std::copy_n(saved.c_str(), message.size() * sizeof(std::uint64_t),
              reinterpret_cast<char*>(message.data()));
  MergeableQuery& own = question.mergeable();
  const WithoutGil released;
  query::MessageReader reader(message);
  own.merge(reader);
}

}  // namespace

void bind_queries(nb::module_& module) {
  using nb::literals::operator""_a;
  nb::class_<query::QuantileRule>(module, "QuantileRule").def("__init__", make_rule);
  nb::class_<Blocks>(module, "Blocks").def(nb::init<nb::handle, nb::callable, bool>());
  nb::class_<Question>(module, "Query")
      .def_static("range", range_query, "form"_a, "columns"_a, "options"_a.none(),
                  "is_of_labels"_a = false)
      .def_static("counts", count_query, "form"_a, "axes"_a, "weights"_a, "keeps_squares"_a,
                  "range"_a.none(), "gives_reals"_a)
      .def_static("quantiles", quantile_query, "form"_a, "axes"_a, "rule"_a, "has_bounded_passes"_a,
                  "out"_a.none())
      .def_static("labels", label_query)
      .def_static("statistics", statistics_query)
      .def_prop_ro("is_done", [](const Question& self) { return self.open().is_done(); })
      .def_prop_ro("most_passes",
                   [](const Question& self) { return self.mergeable().most_passes(); })
      .def_prop_ro("first_extent",
                   [](const Question& self) {
                     const Statistics first =
                         dynamic_cast<query::StatisticsQuery&>(self.open()).finish_each().at(0);
                     return tuple_of({.min = first.min, .max = first.max});
                   })
      .def("advance", [](const Question& self) { self.open().advance(); })
      .def("save", save)
      .def("merge", merge)
      .def("finish", [](Question& self) {
        // A range keeps what it knows, for the count that follows.
        const bool stays = dynamic_cast<query::RangeQuery*>(&self.open()) != nullptr;
        const std::unique_ptr spent = stays ? nullptr : std::move(self.query);
        return self.result();
      });
  module.def("run_on_records", run_on_records);
  module.def("run_on_blocks", run_on_blocks);
  module.def("add", add);
}

}  // namespace cohist::python
