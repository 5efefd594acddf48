#include "src/core/sample_values.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

namespace cohist {

std::size_t size_of(SampleType type) noexcept {
  constexpr std::array<std::uint8_t, core::sample_type_count> sizes{1, 1, 2, 2, 4, 4,
                                                                    8, 8, 2, 2, 4, 8};
  return sizes[static_cast<std::size_t>(type)];
}

std::string_view name_of(SampleType type) noexcept {
  constexpr std::array<std::string_view, core::sample_type_count> names{
      "u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64", "f16", "bf16", "f32", "f64"};
  return names[static_cast<std::size_t>(type)];
}

namespace core {
namespace {

/// An IEEE-style format of 16 bits.
class ShortFloat {
 public:
  explicit ShortFloat(SampleType type)
      : fraction_bits_(type == SampleType::f16 ? 10 : 7),
        least_exponent_(type == SampleType::f16 ? -14 : -126),
        infinity_(0x7fff >> fraction_bits_ << fraction_bits_) {}

  [[nodiscard]] double value(std::uint64_t bits) const {
    const auto magnitude = static_cast<int>(bits & 0x7fff);
    if (magnitude > infinity_) return std::numeric_limits<double>::quiet_NaN();
    // Subnormals and the first binade share one scale.
    const int binade = std::max((magnitude >> fraction_bits_) - 1, 0);
    const double size = magnitude == infinity_
                            ? std::numeric_limits<double>::infinity()
                            : std::ldexp(magnitude - (binade << fraction_bits_),
                                         least_exponent_ + binade - fraction_bits_);
    return (bits & 0x8000) != 0 ? -size : size;
  }

  [[nodiscard]] std::uint64_t nearest(double value) const {
    if (std::isnan(value)) return 0x7fff;
    const double size = std::min(std::abs(value), 0x1p200);
    const int exponent = std::max(std::ilogb(size), least_exponent_);
    const auto steps = static_cast<int>(std::rint(std::ldexp(size, fraction_bits_ - exponent)));
    const int magnitude = ((exponent - least_exponent_) << fraction_bits_) + steps;
    return static_cast<std::uint64_t>(std::min(magnitude, infinity_)) |
           (std::signbit(value) ? 0x8000U : 0U);
  }

 private:
  int fraction_bits_;
  int least_exponent_;
  int infinity_;
};

}  // namespace

bool is_floating(SampleType type) {
  return type >= SampleType::f16;
}

bool is_signed_integer(SampleType type) {
  using enum SampleType;
  return type == i8 || type == i16 || type == i32 || type == i64;
}

Number value_of(SampleType type, std::uint64_t bits) {
  if (type == SampleType::f64) return std::bit_cast<double>(bits);
  if (type == SampleType::f32) return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  if (is_floating(type)) return ShortFloat(type).value(bits);
  const std::size_t unused = 64 - 8 * size_of(type);
  if (!is_signed_integer(type)) return static_cast<Number>(bits << unused >> unused);
  return static_cast<Number>(static_cast<std::int64_t>(bits << unused) >> unused);
}

std::uint64_t nearest_bits(SampleType floating_type, double value) {
  if (floating_type == SampleType::f64) return std::bit_cast<std::uint64_t>(value);
  if (floating_type == SampleType::f32) {
    return std::bit_cast<std::uint32_t>(static_cast<float>(value));
  }
  return ShortFloat(floating_type).nearest(value);
}

std::uint64_t bits_of(SampleType type, Number value) {
  if (is_floating(type)) return nearest_bits(type, static_cast<double>(value));
  if (value >= 0 && value < 0x1p64L) return static_cast<std::uint64_t>(value);
  return value >= -0x1p63L && value < 0
             ? static_cast<std::uint64_t>(static_cast<std::int64_t>(value))
             : 0;
}

kernels::SortKeys sort_keys_of(SampleType type) {
  return with_bits_of(
      type, [type]<class Bits>(Bits) { return kernels::SortKeys::of(keys_of<Bits>(type)); });
}

Number value_of_key(SampleType type, const kernels::SortKeys& keys, std::uint64_t key) {
  return key > keys.last_number ? NAN : value_of(type, keys.bits(key));
}

bool is_whole(Number value) {
  return value >= -0x1p63L && value <= 0x1p64L && value == std::rint(value);
}

}  // namespace core
}  // namespace cohist
