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

  /// Throws InvalidArgument if the type has no such value. NaN stands for any NaN, and needs the
  /// machine's byte order.
  NoData(std::optional<Number> value, DataType stored);

  [[nodiscard]] bool matches(std::uint64_t bits) const {
    return (bits & mask_) - bits_ <= further_;
  }

  /// Of one sample that matches.
  [[nodiscard]] std::uint64_t bits() const { return bits_; }

 private:
  std::uint64_t mask_ = 0;
  std::uint64_t bits_ = 1;
  std::uint64_t further_ = 0;  // how many patterns after `bits_` match too
};

}  // namespace cohist::io
