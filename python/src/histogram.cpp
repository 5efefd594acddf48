#include "python/src/histogram.hpp"

#include <nanobind/stl/vector.h>

#include "python/src/bindings.hpp"

namespace cohist::python {
namespace {

void make(CopyOnWriteHistogram* self, std::vector<Axis> axes, int weights,
          std::vector<std::uint64_t> batch) {
  new (self) CopyOnWriteHistogram(
      Histogram(Layout{std::move(axes), static_cast<Weights>(weights), std::move(batch)}));
}

OwnedBytes words(const CopyOnWriteHistogram& self) {
  return bytes_of(self.snapshot());
}

void assign(CopyOnWriteHistogram& self,
            const nb::ndarray<const std::uint64_t, nb::ndim<1>, nb::c_contig>& words) {
  self.change([&](Histogram& histogram) {
    core::Slots::assign(histogram, {words.data(), words.size()});
  });
}

}  // namespace

void bind_histogram(nb::module_& module) {
  nb::class_<CopyOnWriteHistogram>(module, "Histogram")
      .def("__init__", make)
      .def_prop_ro("size", &CopyOnWriteHistogram::size)
      .def("words", words)
      .def("assign", assign)
      .def("check_is_idle", &CopyOnWriteHistogram::check_is_idle)
      .def("quantile_bounds", [](const CopyOnWriteHistogram& self, double q, std::size_t row) {
        const auto [low, high] = self.snapshot()->quantile_bounds(q, row);
        return tuple_of({.min = low, .max = high});
      });
}

}  // namespace cohist::python
