#pragma once

#include <cstdint>
#include <optional>

#include "cohist/axis.hpp"
#include "kernels/keys.hpp"
#include "src/io/data_type.hpp"

namespace cohist::io {

/// Knows a value that is to be left out, among samples as they are stored.
class NoData {
 public:
  /// It matches nothing.
  NoData() = default;

  /// That very value. Throws InvalidArgument if the type has none such.
  NoData(std::optional<Number> value, DataType stored);

  /// A file's no-data value, as GDAL's masks match it: an integer without its fraction, and a float
  /// with those around it. NaN stands for any NaN. What no sample can be matches nothing.
  [[nodiscard]] static NoData like_gdal(Number value, DataType stored);

  template <class Bits>
  [[nodiscard]] bool matches(Bits stored) const {
    const Bits bits = is_swapped_ ? kernels::byte_swapped(stored) : stored;
    return static_cast<Bits>((bits & static_cast<Bits>(mask_)) - static_cast<Bits>(first_)) <=
           static_cast<Bits>(further_);
  }

  /// Of the value itself, in the machine's order. They are 0 if it matches nothing.
  [[nodiscard]] std::uint64_t bits() const { return bits_; }

 private:
  NoData(DataType stored, std::uint64_t bits);

  std::uint64_t bits_ = 0;
  std::uint64_t mask_ = 0;
  std::uint64_t first_ = 1;
  std::uint64_t further_ = 0;  // how many patterns after `first_` match too
  bool is_swapped_ = false;
};

}  // namespace cohist::io
