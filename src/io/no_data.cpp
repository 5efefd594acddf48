#include "src/io/no_data.hpp"

#include <fmt/format.h>

#include <cmath>

#include "cohist/error.hpp"
#include "kernels/keys.hpp"
#include "src/core/number_text.hpp"
#include "src/core/sample_values.hpp"

namespace cohist::io {
namespace {

/// A float is the nearest one, since no-data values are typed in decimals.
std::uint64_t bits_of(Number value, SampleType type) {
  if (core::is_floating(type)) {
    const std::uint64_t bits = core::nearest_bits(type, static_cast<double>(value));
    if (std::isinf(core::value_of(type, bits)) == std::isinf(value)) return bits;
  } else if (core::is_whole(value) && value < 0x1p64L) {
    const auto bits = value < 0 ? static_cast<std::uint64_t>(static_cast<std::int64_t>(value))
                                : static_cast<std::uint64_t>(value);
    if (core::value_of(type, bits) == value) return bits;
  }
  throw InvalidArgument(fmt::format("--ignore {} is not a value that {} samples can have",
                                    core::exact_text(value), name_of(type)));
}

}  // namespace

NoData::NoData(std::optional<Number> value, DataType stored) {
  if (!value) return;
  const std::size_t unused_bits = 64 - 8 * size_of(stored.type);
  const std::uint64_t all = ~std::uint64_t{0} >> unused_bits;
  if (std::isnan(*value) && core::is_floating(stored.type)) {
    mask_ = all >> 1;
    bits_ = bits_of(HUGE_VALL, stored.type) + 1;
    further_ = mask_ - bits_;
    return;
  }
  mask_ = core::is_floating(stored.type) && *value == 0 ? all >> 1 : all;  // -0 too
  bits_ = bits_of(*value, stored.type) & mask_;
  if (stored.byte_order == std::endian::native) return;
  mask_ = kernels::byte_swapped(mask_) >> unused_bits;
  bits_ = kernels::byte_swapped(bits_) >> unused_bits;
}

}  // namespace cohist::io
