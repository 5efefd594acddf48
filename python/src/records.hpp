// The package's Records, whose Views have the addresses of the arrays.
#pragma once

#include <nanobind/stl/vector.h>

#include <vector>

#include "cohist/records.hpp"
#include "python/src/bindings.hpp"
#include "src/core/sample_values.hpp"
#include "src/query/block.hpp"

namespace cohist::python {

/// A View of the package.
inline Array array_of(nb::handle view) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): it comes from address_of or a Tensor
  const auto* const data = reinterpret_cast<const void*>(nb::cast<std::uintptr_t>(view[0]));
  return {data, sample_type_of(nb::cast<int>(view[1])),
          nb::cast<std::vector<std::uint64_t>>(view[2]),
          nb::cast<std::vector<std::int64_t>>(view[3]), core::byte_order(nb::cast<bool>(view[4]))};
}

inline std::vector<Array> arrays_of(nb::handle views) {
  std::vector<Array> arrays;
  for (const nb::handle view : views) arrays.push_back(array_of(view));
  return arrays;
}

inline Records records_of(nb::handle records) {
  const nb::object weights = records[1];
  return {arrays_of(records[0]),
          weights.is_none() ? std::nullopt : std::optional(array_of(weights)),
          arrays_of(records[2]), arrays_of(records[3])};
}

inline query::Block block_of(nb::handle records) {
  return {.records = records_of(records), .first_columns_masks = nb::cast<std::size_t>(records[5])};
}

}  // namespace cohist::python
