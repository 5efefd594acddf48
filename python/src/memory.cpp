// Where other libraries' arrays lie, and pinned memory for NumPy.
#include <nanobind/stl/vector.h>

#include <array>
#include <atomic>
#include <string_view>
#include <vector>

#include "cohist/pinned_buffer.hpp"
#include "kernels/cpu/gather.hpp"
#include "python/src/records.hpp"
#include "python/src/without_gil.hpp"
#include "src/core/sample_values.hpp"
#include "src/engine/arrange.hpp"
#include "support/slices.hpp"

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

/// Changes with any element of an array in host memory, and with their order.
std::uint64_t fingerprint(nb::handle view) {
  kernels::RecordLayout layout;
  engine::arrange(Records{{array_of(view)}}, nullptr, layout);
  const kernels::Operand& operand = layout.operands.front();
  const WithoutGil released;
  std::atomic<std::uint64_t> sum = 0;
  support::for_each_slice(layout.records(), 1 << 21, [&](support::Range slice) {
    std::array<std::byte, 8 << 10> buffer;  // NOLINT(*-member-init): only what is set is read
    for (std::uint64_t first = slice.begin, end = 0; first < slice.end; first = end) {
      end = std::min(first + buffer.size() / operand.bytes, slice.end);
      const std::byte* const bytes =
          kernels::cpu::side_by_side(layout.shape, operand, {first, end}, buffer.data());
      const std::string_view text(reinterpret_cast<const char*>(bytes),
                                  (end - first) * operand.bytes);
      sum += std::hash<std::string_view>{}(text) * (2 * first + 1);
    }
  });
  return sum;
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
  module.def("fingerprint", fingerprint);
  module.def("pinned_bytes", pinned_bytes);
}

}  // namespace cohist::python
