// Between the bits of a sample, held in the low end of a 64-bit word, and its value.
#pragma once

#include <cstdint>
#include <limits>

#include "cohist/axis.hpp"
#include "cohist/samples.hpp"
#include "kernels/keys.hpp"
#include "kernels/sieve.hpp"

namespace cohist::core {

inline constexpr int sample_type_count = 12;

[[nodiscard]] bool is_floating(SampleType type);
[[nodiscard]] bool is_signed_integer(SampleType type);

[[nodiscard]] constexpr std::endian byte_order(bool is_swapped) {
  return is_swapped == (std::endian::native == std::endian::little) ? std::endian::big
                                                                    : std::endian::little;
}

[[nodiscard]] Number value_of(SampleType type, std::uint64_t bits);

/// The bits of the value of a floating type that is nearest to `value`, ties to even.
[[nodiscard]] std::uint64_t nearest_bits(SampleType floating_type, double value);

/// The bits of a value that the type holds. An integer type gives 0 for what no 64-bit integer
/// holds.
[[nodiscard]] std::uint64_t bits_of(SampleType type, Number value);

/// Whether `value` is an integer from -2^63 to 2^64.
[[nodiscard]] bool is_whole(Number value);

/// Calls `function` with a zero of the unsigned type that is as wide as a sample.
template <class Function>
auto with_bits_of(SampleType type, const Function& function) {
  return kernels::with_bits_of(size_of(type), function);
}

/// How the samples of a type turn into keys, which sort as their values do.
template <class Bits>
[[nodiscard]] kernels::Keys<Bits> keys_of(SampleType type) {
  using Keys = kernels::Keys<Bits>;
  if (!is_floating(type)) {
    return {.flip = is_signed_integer(type) ? Keys::sign_bit : Bits{0}};
  }
  Keys keys{.flip = Keys::sign_bit, .negative_flip = Keys::sign_bit - 1};
  constexpr double infinity = std::numeric_limits<double>::infinity();
  keys.lowest = keys.key(static_cast<Bits>(nearest_bits(type, -infinity)));
  keys.highest = keys.key(static_cast<Bits>(nearest_bits(type, infinity)));
  return keys;
}

[[nodiscard]] kernels::SortKeys sort_keys_of(SampleType type);

/// `keys` must be those of the type. Every key after the last number gives NaN.
[[nodiscard]] Number value_of_key(SampleType type, const kernels::SortKeys& keys,
                                  std::uint64_t key);

}  // namespace cohist::core
