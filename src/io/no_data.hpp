#pragma once

#include <cstdint>
#include <optional>

#include "cohist/axis.hpp"
#include "src/io/data_type.hpp"

namespace cohist::io {

/// Knows the value of --ignore among samples as they are stored.
class NoData {
 public:
  NoData() = default;

  /// Throws InvalidArgument if the type has no such value.
  NoData(std::optional<Number> value, DataType stored);

  [[nodiscard]] bool matches(std::uint64_t bits) const { return (bits & mask_) == bits_; }

 private:
  std::uint64_t mask_ = 0;
  std::uint64_t bits_ = 1;
};

}  // namespace cohist::io
