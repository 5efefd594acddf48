// Input beyond contiguous samples: strided views, several columns, weights and masks.
#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <vector>

#include "cohist/samples.hpp"

namespace cohist {

/// A view of any shape, strides and alignment, such as a region of an image.
struct Array {
  const void* data = nullptr;  ///< the element whose indices are all 0
  SampleType type = SampleType::u8;
  std::vector<std::uint64_t> shape{};
  std::vector<std::int64_t> strides{};  ///< in bytes, of any sign; empty for a C array's
  std::endian byte_order = std::endian::native;
};

[[nodiscard]] inline Array array(const Samples& values) {
  return {values.data, values.type, {values.count}, {}, values.byte_order};
}

/// Views a vector, array or span.
template <class Contiguous>
[[nodiscard]] Array array(const Contiguous& values) {
  return array(samples(values));
}

/// Arrays of one shape, all in host memory or all in one GPU's. The elements at one index make a
/// record. The shape begins with the histogram's Layout::batch, and those indices pick the row.
struct Records {
  std::vector<Array> columns;  ///< one for each axis
  std::optional<Array> weights{};

  /// Masks of bytes, up to 18 in all. A record is counted if it is not 0 in any of `keep`, and 0 in
  /// all of `skip`.
  std::vector<Array> keep{};
  std::vector<Array> skip{};
};

}  // namespace cohist
