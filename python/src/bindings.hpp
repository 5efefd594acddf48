// The module cohist._core. The package's Python code checks its arguments and is its only user.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "cohist/axis.hpp"

namespace cohist::python {

namespace nb = nanobind;

void bind_arrow(nb::module_& module);
void bind_axis(nb::module_& module);
void bind_bincount(nb::module_& module);
void bind_engine(nb::module_& module);
void bind_histogram(nb::module_& module);
void bind_memory(nb::module_& module);
void bind_queries(nb::module_& module);
void bind_uhi(nb::module_& module);

/// Throws ValueError unless it is in the enumeration.
[[nodiscard]] SampleType sample_type_of(int number);

/// Throws ValueError unless the array is contiguous, can be written to, and has so many bytes.
[[nodiscard]] void* writable_buffer_of(nb::handle array, std::size_t bytes);

/// An int or a float, exactly.
[[nodiscard]] Number number_of(nb::handle value);

/// A list of those, or an array of doubles.
[[nodiscard]] std::vector<Number> numbers_of(nb::handle edges);

/// A float if one holds it, or else an int.
[[nodiscard]] nb::object object_of(Number value);

[[nodiscard]] inline nb::tuple tuple_of(const Extent& extent) {
  return nb::make_tuple(object_of(extent.min), object_of(extent.max));
}

/// Bytes that NumPy can view through the buffer protocol, and their owner.
struct OwnedBytes {
  std::span<std::byte> bytes;
  std::shared_ptr<const void> owner;
};

}  // namespace cohist::python
