#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include "cohist/error.hpp"
#include "cohist/machine.hpp"
#include "python/src/bindings.hpp"
#include "src/query/source.hpp"

namespace nb = nanobind;

namespace {

void translate(const std::exception_ptr& fault, void* /*payload*/) {
  try {
    std::rethrow_exception(fault);
  } catch (const cohist::InvalidArgument& error) {
    PyErr_SetString(PyExc_ValueError, error.what());
  } catch (const cohist::query::SpoolError& error) {
    PyErr_SetString(PyExc_OSError, error.what());
  } catch (const cohist::Overflow& error) {
    PyErr_SetString(PyExc_OverflowError, error.what());
    // NOLINTNEXTLINE(bugprone-empty-catch): the handler's error is set
  } catch (const cohist::Interrupted&) {
  }
}

}  // namespace

NB_MODULE(_core, module) {
  const nb::exception<cohist::DeviceError> device_error(module, "DeviceError", PyExc_RuntimeError);
  device_error.attr("__doc__") = "The GPU that a call needs is missing, cannot do it, or failed.";
  device_error.attr("__module__") = "cohist";
  nb::register_exception_translator(translate);
  nb::set_leak_warnings(false);  // a daemon thread keeps objects alive at exit

  module.attr("version") = cohist::version();
  module.def("why_no_gpu", [] { return cohist::describe_machine().why_no_gpu; });
  cohist::python::bind_arrow(module);
  cohist::python::bind_axis(module);
  cohist::python::bind_bincount(module);
  cohist::python::bind_engine(module);
  cohist::python::bind_histogram(module);
  cohist::python::bind_memory(module);
  cohist::python::bind_queries(module);
  cohist::python::bind_uhi(module);
}
