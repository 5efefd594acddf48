#include "src/io/no_data.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "cohist/error.hpp"
#include "src/core/number_text.hpp"
#include "src/core/sample_values.hpp"

namespace cohist::io {
namespace {

/// A float is the nearest one, since no-data values are typed in decimals.
std::optional<std::uint64_t> bits_if_held(Number value, SampleType type) {
  if (core::is_floating(type)) {
    const std::uint64_t bits = core::nearest_bits(type, static_cast<double>(value));
    if (std::isinf(core::value_of(type, bits)) == std::isinf(value)) return bits;
  } else if (core::is_whole(value) && value < 0x1p64L) {
    const auto bits = value < 0 ? static_cast<std::uint64_t>(static_cast<std::int64_t>(value))
                                : static_cast<std::uint64_t>(value);
    if (core::value_of(type, bits) == value) return bits;
  }
  return std::nullopt;
}

/// The first and last patterns that GDAL takes for a finite value: those that differ from it by
/// under two float epsilons of their sum. Beside the type's limit that sum overflows, which is why
/// a rounded -3.4e38 matches the lowest float.
template <class Real, class Bits>
std::pair<std::uint64_t, std::uint64_t> patterns_around(Bits bits) {
  const Real value = std::bit_cast<Real>(bits);
  const auto is_close = [&](Bits pattern) {
    const Real other = std::bit_cast<Real>(pattern);
    const Real sum = std::abs(value + other);
    return std::abs(value - other) < Real{std::numeric_limits<float>::epsilon()} * sum * 2 &&
           (std::isfinite(sum) || std::isinf(value + value));
  };
  const auto last_before = [&](Real limit) {
    Bits inside = bits;
    Bits outside = std::bit_cast<Bits>(std::copysign(limit, value));
    while (std::max(inside, outside) - std::min(inside, outside) > 1) {
      const Bits middle = std::midpoint(inside, outside);
      (is_close(middle) ? inside : outside) = middle;
    }
    return inside;
  };
  return {last_before(0), last_before(std::numeric_limits<Real>::infinity())};
}

}  // namespace

NoData::NoData(DataType stored, std::uint64_t bits)
    : bits_(bits),
      mask_(~std::uint64_t{0} >> (64 - 8 * size_of(stored.type))),
      is_swapped_(stored.byte_order != std::endian::native) {
  if (core::is_floating(stored.type) && core::value_of(stored.type, bits) == 0)
    mask_ >>= 1;  // -0 too
  first_ = bits & mask_;
}

NoData::NoData(std::optional<Number> value, DataType stored) {
  if (!value) return;
  const std::optional<std::uint64_t> bits = bits_if_held(*value, stored.type);
  if (!bits) {
    throw InvalidArgument(fmt::format("--ignore {} is not a value that {} samples can have",
                                      core::exact_text(*value), name_of(stored.type)));
  }
  *this = {stored, *bits};
}

NoData NoData::like_gdal(Number value, DataType stored) {
  const SampleType type = stored.type;
  if (!core::is_floating(type)) {
    const bool is_in_range =
        bits_if_held(std::floor(value), type) && bits_if_held(std::ceil(value), type);
    return is_in_range ? NoData(std::trunc(value), stored) : NoData();
  }
  if (std::isnan(value)) {
    NoData any_nan(stored, core::nearest_bits(type, HUGE_VAL) + 1);
    any_nan.mask_ >>= 1;
    any_nan.further_ = any_nan.mask_ - any_nan.first_;
    any_nan.bits_ = any_nan.mask_;
    return any_nan;
  }
  NoData near(stored, core::nearest_bits(type, static_cast<double>(value)));
  if (size_of(type) < sizeof(float) || core::value_of(type, near.bits_) == 0) return near;
  const auto [first, last] = type == SampleType::f32
                                 ? patterns_around<float>(static_cast<std::uint32_t>(near.bits_))
                                 : patterns_around<double>(near.bits_);
  near.first_ = first;
  near.further_ = last - first;
  return near;
}

}  // namespace cohist::io
