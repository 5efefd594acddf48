#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "python/src/bindings.hpp"

namespace cohist::python {
namespace {

std::vector<Number> numbers_of(nb::handle edges) {
  std::vector<Number> numbers;
  if (nb::isinstance<nb::list>(edges)) {
    for (const nb::handle edge : edges) numbers.push_back(number_of(edge));
    return numbers;
  }
  const auto doubles = nb::cast<nb::ndarray<const double, nb::ndim<1>, nb::c_contig>>(edges);
  return {doubles.data(), doubles.data() + doubles.size()};
}

/// Returns whether floats hold them all.
bool copy_edges(const Axis& axis, const nb::ndarray<double, nb::ndim<1>, nb::c_contig>& edges) {
  const std::span values(edges.data(), edges.size());
  axis.copy_edges(0, values);
  return std::ranges::all_of(values, [](double edge) { return static_cast<float>(edge) == edge; });
}

}  // namespace

Number number_of(nb::handle value) {
  if (std::int64_t whole = 0; nb::try_cast(value, whole, false)) return static_cast<Number>(whole);
  if (std::uint64_t whole = 0; nb::try_cast(value, whole, false)) return static_cast<Number>(whole);
  return static_cast<double>(nb::float_(value));
}

nb::object object_of(Number value) {
  const auto nearest = static_cast<double>(value);
  if (nearest == value || std::isnan(nearest)) return nb::float_(nearest);
  return value < 0 ? nb::int_(static_cast<std::int64_t>(value))
                   : nb::int_(static_cast<std::uint64_t>(value));
}

void bind_axis(nb::module_& module) {
  nb::class_<Axis>(module, "Axis")
      .def_static("regular",
                  [](std::uint64_t bins, nb::handle lo, nb::handle hi, int type) {
                    return Axis::regular(bins, number_of(lo), number_of(hi),
                                         static_cast<SampleType>(type));
                  })
      .def_static("of_extent",
                  [](std::uint64_t bins, nb::handle lo, nb::handle hi, int type) {
                    return Axis::regular(
                        bins, Extent{static_cast<SampleType>(type), number_of(lo), number_of(hi)});
                  })
      .def_static("integer",
                  [](std::uint64_t bins, nb::handle lo, nb::handle hi) {
                    return Axis::integer(bins, number_of(lo), number_of(hi));
                  })
      .def_static("variable", [](nb::handle edges) { return Axis::variable(numbers_of(edges)); })
      .def_static("sorted", [](nb::handle edges) { return Axis::sorted(numbers_of(edges)); })
      .def_static("floating",
                  [](unsigned bits, int type) {
                    return Axis::floating(bits, static_cast<SampleType>(type));
                  })
      .def("exact_edges",
           [](const Axis& axis) {
             nb::list edges;
             for (std::size_t index = 0; index <= axis.bins(); ++index)
               edges.append(object_of(axis.edge(index)));
             return edges;
           })
      .def_prop_ro("bins", &Axis::bins)
      .def_prop_ro("includes_upper_edge", &Axis::includes_upper_edge)
      .def("edge", [](const Axis& axis, std::size_t index) { return object_of(axis.edge(index)); })
      .def("copy_edges", copy_edges)
      .def("equals", &Axis::operator==);
}

}  // namespace cohist::python
