#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <span>
#include <vector>

#include "kernels/cpu/targets.hpp"
#include "python/src/bindings.hpp"
#include "src/core/edge_rules.hpp"
#include "src/core/labels.hpp"
#include "src/core/log_axis.hpp"
#include "src/core/sample_values.hpp"

namespace cohist::python {
namespace {

template <class T>
std::span<T> elements_of(nb::handle array, const Axis& axis) {
  return {static_cast<T*>(writable_buffer_of(array, (axis.bins() + 1) * sizeof(T))),
          axis.bins() + 1};
}

/// Returns whether the floats equal the doubles.
bool narrow(const double* __restrict doubles, std::size_t count, float* __restrict floats) {
  std::uint64_t differences = 0;
  for (std::size_t index = 0; index < count; ++index) {
    floats[index] = static_cast<float>(doubles[index]);
    differences |= std::bit_cast<std::uint64_t>(double{floats[index]}) ^
                   std::bit_cast<std::uint64_t>(doubles[index]);
  }
  return differences == 0;
}

/// Into an array of floats, as long as those hold them. Returns whether they hold all.
bool copy_narrow_edges(const Axis& axis, nb::handle array) {
  std::span edges = elements_of<float>(array, axis);
  std::array<double, 512> doubles{};
  for (std::size_t first = 0; first < edges.size(); first += doubles.size()) {
    const std::size_t count = std::min(doubles.size(), edges.size() - first);
    axis.copy_edges(first, std::span(doubles).first(count));
    if (!kernels::cpu::Targets<narrow>::run(doubles.data(), count, &edges[first])) return false;
  }
  return true;
}

/// Into an array of 64-bit integers, if they follow the rule for those.
bool copy_whole_edges(const Axis& axis, nb::handle array) {
  const Number lo = axis.edge(0);
  const Number hi = axis.edge(axis.bins());
  if (!core::is_whole(lo) || !core::is_whole(hi) || lo == hi) return false;
  const bool follows_rule = axis.kind() == Axis::Kind::integer ||
                            (axis.kind() == Axis::Kind::regular &&
                             axis == Axis::regular(axis.bins(), lo, hi, SampleType::i64));
  if (follows_rule)
    core::WholeEdges(axis.bins(), lo, hi).copy(0, elements_of<std::uint64_t>(array, axis));
  return follows_rule;
}

}  // namespace

Number number_of(nb::handle value) {
  if (std::int64_t whole = 0; nb::try_cast(value, whole, false)) return static_cast<Number>(whole);
  if (std::uint64_t whole = 0; nb::try_cast(value, whole, false)) return static_cast<Number>(whole);
  return static_cast<double>(nb::float_(value));
}

std::vector<Number> numbers_of(nb::handle edges) {
  std::vector<Number> numbers;
  if (nb::isinstance<nb::list>(edges)) {
    for (const nb::handle edge : edges) numbers.push_back(number_of(edge));
    return numbers;
  }
  const auto doubles = nb::cast<nb::ndarray<const double, nb::ndim<1>, nb::c_contig>>(edges);
  return {doubles.data(), doubles.data() + doubles.size()};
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
                    return Axis::regular(bins, number_of(lo), number_of(hi), sample_type_of(type));
                  })
      .def_static(
          "of_extent",
          [](std::uint64_t bins, nb::handle lo, nb::handle hi, int type) {
            return Axis::regular(bins, Extent{sample_type_of(type), number_of(lo), number_of(hi)});
          })
      .def_static("integer",
                  [](std::uint64_t bins, nb::handle lo, nb::handle hi) {
                    return Axis::integer(bins, number_of(lo), number_of(hi));
                  })
      .def_static("log",
                  [](std::uint64_t bins, nb::handle lo, nb::handle hi) {
                    return core::logarithmic_axis(bins, number_of(lo), number_of(hi));
                  })
      .def_static("variable", [](nb::handle edges) { return Axis::variable(numbers_of(edges)); })
      .def_static("sorted", [](nb::handle edges) { return Axis::sorted(numbers_of(edges)); })
      .def_static("floating", [](unsigned bits,
                                 int type) { return Axis::floating(bits, sample_type_of(type)); })
      .def_static("of_labels",
                  [](const nb::ndarray<const std::uint64_t, nb::ndim<1>, nb::c_contig>& bits) {
                    return core::Labels::axis_of({bits.data(), bits.size()});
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
      .def("copy_edges",
           [](const Axis& axis, nb::handle array) {
             axis.copy_edges(0, elements_of<double>(array, axis));
           })
      .def("copy_narrow_edges", copy_narrow_edges)
      .def("copy_whole_edges", copy_whole_edges)
      .def("equals", &Axis::operator==);
}

}  // namespace cohist::python
