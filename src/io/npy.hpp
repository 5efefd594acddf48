// NumPy's .npy format, versions 1 to 3.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "src/io/data_type.hpp"

namespace cohist::io {

struct NpyLayout {
  DataType data_type;
  std::uint64_t samples = 0;
  std::size_t data_offset = 0;
  std::vector<std::uint64_t> shape{};
  bool fortran_order = false;
};

inline constexpr std::size_t max_npy_header_bytes = 64 << 10;

/// From the start of a file. Throws Error if the header is damaged or unsupported.
[[nodiscard]] NpyLayout parse_npy(std::string_view file);

/// What goes before the data of a C-ordered array. Throws InvalidArgument for bf16.
[[nodiscard]] std::string npy_header(DataType data_type, const std::vector<std::uint64_t>& shape);

}  // namespace cohist::io
