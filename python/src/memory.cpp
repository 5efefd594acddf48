// Where other libraries' arrays lie, and pinned memory for NumPy.
#include <nanobind/stl/vector.h>

#include <array>
#include <vector>

#include "cohist/pinned_buffer.hpp"
#include "python/src/bindings.hpp"
#include "python/src/without_gil.hpp"
#include "src/core/sample_values.hpp"

namespace cohist::python {
namespace {

/// Keeps the producer's memory alive.
struct Tensor {
  nb::ndarray<nb::ro> array;
};

nb::tuple describe_tensor(const Tensor& tensor) {
  const nb::ndarray<nb::ro>& array = tensor.array;
  const nb::dlpack::dtype type = array.dtype();
  return nb::make_tuple(reinterpret_cast<std::uintptr_t>(array.data()),
                        nb::make_tuple(type.code, type.bits, type.lanes),
                        std::vector(array.shape_ptr(), array.shape_ptr() + array.ndim()),
                        std::vector(array.stride_ptr(), array.stride_ptr() + array.ndim()));
}

OwnedBytes pinned_bytes(std::size_t bytes, int device) {
  const WithoutGil released;
  const auto buffer = std::make_shared<PinnedBuffer>(bytes, device);
  return {{static_cast<std::byte*>(buffer->data()), bytes}, buffer};
}

int lend_bytes(PyObject* self, Py_buffer* view, int flags) {
  const std::span bytes = nb::inst_ptr<OwnedBytes>(self)->bytes;
  return PyBuffer_FillInfo(view, self, bytes.data(), std::ssize(bytes), 0, flags);
}

/// Where a NumPy array's first element lies.
void* buffer_of(nb::handle array) {
  // Asking for no format lets this work for every type and byte order.
  Py_buffer buffer;
  if (PyObject_GetBuffer(array.ptr(), &buffer, PyBUF_STRIDES) != 0) throw nb::python_error();
  void* const address = buffer.buf;
  PyBuffer_Release(&buffer);
  return address;
}

}  // namespace

SampleType sample_type_of(int number) {
  if (number < 0 || number >= core::sample_type_count)
    throw nb::value_error("no type has that number");
  return static_cast<SampleType>(number);
}

void* writable_buffer_of(nb::handle array, std::size_t bytes) {
  Py_buffer buffer;
  if (PyObject_GetBuffer(array.ptr(), &buffer, PyBUF_WRITABLE) != 0) throw nb::python_error();
  void* const address = std::cmp_equal(buffer.len, bytes) ? buffer.buf : nullptr;
  PyBuffer_Release(&buffer);
  if (address == nullptr) throw nb::value_error("the array has another size than its contents");
  return address;
}

void bind_memory(nb::module_& module) {
  const std::array<PyType_Slot, 2> slots{{{Py_bf_getbuffer, reinterpret_cast<void*>(lend_bytes)}}};
  const nb::class_<OwnedBytes> bytes(module, "OwnedBytes", nb::type_slots(slots.data()));
  nb::class_<Tensor>(module, "Tensor")
      .def(nb::init<nb::ndarray<nb::ro>>())
      .def("describe", describe_tensor);
  module.def("address_of",
             [](nb::handle array) { return reinterpret_cast<std::uintptr_t>(buffer_of(array)); });
  module.def("pinned_bytes", pinned_bytes);
}

}  // namespace cohist::python
