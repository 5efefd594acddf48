// UHI documents as Python's json module has them.
#include "src/uhi/uhi.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <array>

#include "cohist/error.hpp"
#include "python/src/bindings.hpp"
#include "python/src/histogram.hpp"

namespace cohist::python {
namespace {

using uhi::Json;

/// The fields of AxisNotes and Notes, in their order.
using AxisFields = std::tuple<std::string, std::string, bool, std::string>;
using Fields =
    std::tuple<std::vector<AxisFields>, std::vector<std::string>, std::vector<std::uint64_t>, bool,
               std::string, std::string, std::string, std::vector<std::string>>;

PyObject* object_at(const void* item) {
  return static_cast<PyObject*>(const_cast<void*>(item));
}

Json::Value value_of(const void* item) {
  const nb::handle object = object_at(item);
  if (nb::isinstance<nb::bool_>(object)) return nb::cast<bool>(object);
  if (nb::isinstance<nb::int_>(object) || nb::isinstance<nb::float_>(object))
    return number_of(object);
  if (nb::isinstance<nb::str>(object)) {
    const nb::bytes bytes(object.attr("encode")("utf-8", "replace"));
    return std::string(bytes.c_str(), bytes.size());
  }
  if (nb::isinstance<nb::list>(object)) return Json::List{nb::len(object)};
  if (nb::isinstance<nb::dict>(object)) return Json::Object{nb::len(object)};
  return {};
}

constexpr Json::Library python_json{
    value_of,
    [](const void* list, std::size_t index) -> const void* {
      return PyList_GetItem(object_at(list), static_cast<Py_ssize_t>(index));
    },
    [](const void* object, const std::string& key) -> const void* {
      return PyDict_GetItemString(object_at(object), key.c_str());
    },
    [](const void* object) -> const void* {
      return (*nb::borrow<nb::dict>(object_at(object)).begin()).second.ptr();
    }};

/// Calls work(), and takes any Error for a fault in what it was given.
template <class Work>
auto blaming_input(const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    throw InvalidArgument(error.what());
  }
}

nb::tuple read_uhi(nb::handle document) {
  auto [histogram, notes] = blaming_input([&] { return uhi::read({python_json, document.ptr()}); });
  std::vector<AxisFields> axes;
  axes.reserve(notes.axes.size());
  for (const auto& [label, name, fills, unit] : notes.axes)
    axes.emplace_back(label, name, fills, unit);
  const Layout layout = histogram.layout();
  return nb::make_tuple(CopyOnWriteHistogram(std::move(histogram)), layout.axes,
                        static_cast<int>(layout.weights), layout.batch,
                        Fields(axes, notes.channels, notes.ignored, notes.integers, notes.label,
                               notes.name, notes.unit, notes.key_columns));
}

void write_uhi(const CopyOnWriteHistogram& compiled, const Fields& fields,
               const nb::callable& write, const nb::callable& quoted, bool has_values) {
  const auto& [axes, channels, ignored, integers, label, name, weights_unit, keys] = fields;
  uhi::Notes notes{{}, channels, ignored, integers, label, name, weights_unit, keys};
  for (const auto& [own_label, own_name, fills, unit] : axes)
    notes.axes.push_back({own_label, own_name, fills, unit});
  const std::shared_ptr<const Histogram> histogram = compiled.snapshot();
  uhi::write(
      {[&](std::string_view text) { write(text); },
       [&](std::string_view text) { return nb::cast<std::string>(quoted(text)); }, has_values},
      std::array{histogram.get()}, histogram->layout().batch, notes);
}

}  // namespace

void bind_uhi(nb::module_& module) {
  using nb::literals::operator""_a;
  module.def("read_uhi", read_uhi, "document"_a.none());
  module.def("write_uhi", write_uhi);
  module.def("rule_of", [](const Axis& axis) {
    const uhi::Rule rule = uhi::rule_of(axis);
    nb::list edges;
    for (const Number edge : rule.edges) edges.append(object_of(edge));
    return nb::make_tuple(rule.name, edges);
  });
  module.def("axis_of_rule", [](const std::string& name, nb::handle edges, std::uint64_t bins) {
    return blaming_input([&] { return uhi::axis_of({name, numbers_of(edges)}, bins); });
  });
}

}  // namespace cohist::python
