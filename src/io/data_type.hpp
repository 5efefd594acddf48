#pragma once

#include <bit>
#include <string>
#include <string_view>

#include "cohist/samples.hpp"

namespace cohist::io {

/// How a file stores a sample.
struct DataType {
  SampleType type = SampleType::u8;
  std::endian byte_order = std::endian::little;

  /// Such as "u16be".
  [[nodiscard]] std::string name() const;
};

/// Throws InvalidArgument.
[[nodiscard]] DataType parse_data_type(std::string_view name);

}  // namespace cohist::io
