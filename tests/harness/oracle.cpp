#include "tests/harness/oracle.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace cohist::test {
namespace {

Number decode_half(std::uint64_t bits) {
  const auto exponent = static_cast<int>(bits >> 10 & 31);
  const auto fraction = static_cast<Number>(bits & 1023);
  Number size = std::ldexp(exponent == 0 ? 2 * fraction : 1024 + fraction, exponent - 25);
  if (exponent == 31) size = fraction == 0 ? INFINITY : NAN;
  return (bits & 0x8000) != 0 ? -size : size;
}

Number sample_at(const Samples& samples, std::uint64_t index) {
  return decode(samples.type, bits_at(samples, index));
}

}  // namespace

std::uint64_t bits_at(const Samples& samples, std::uint64_t index) {
  const std::size_t size = size_of(samples.type);
  const auto* const bytes = static_cast<const std::uint8_t*>(samples.data) + index * size;
  std::uint64_t bits = 0;
  for (std::size_t byte = 0; byte < size; ++byte) {
    const std::size_t weight = samples.byte_order == std::endian::little ? byte : size - 1 - byte;
    bits |= std::uint64_t{bytes[byte]} << 8 * weight;
  }
  return bits;
}

Number decode(SampleType type, std::uint64_t bits) {
  switch (type) {
    case SampleType::u8:
      return static_cast<std::uint8_t>(bits);
    case SampleType::i8:
      return static_cast<std::int8_t>(bits);
    case SampleType::u16:
      return static_cast<std::uint16_t>(bits);
    case SampleType::i16:
      return static_cast<std::int16_t>(bits);
    case SampleType::u32:
      return static_cast<std::uint32_t>(bits);
    case SampleType::i32:
      return static_cast<std::int32_t>(bits);
    case SampleType::u64:
      return static_cast<Number>(bits);
    case SampleType::i64:
      return static_cast<Number>(static_cast<std::int64_t>(bits));
    case SampleType::f16:
      return decode_half(bits);
    case SampleType::bf16:
      return std::bit_cast<float>(static_cast<std::uint32_t>(bits << 16));
    case SampleType::f32:
      return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
    case SampleType::f64:
      return std::bit_cast<double>(bits);
  }
  return NAN;
}

Slots count_by_rule(const Axis& axis, const Samples& samples) {
  std::vector<Number> edges(axis.bins() + 1);
  for (std::size_t index = 0; index < edges.size(); ++index) edges[index] = axis.edge(index);
  Slots slots(axis.bins() + 3);
  for (std::uint64_t index = 0; index < samples.count; ++index) {
    const Number value = sample_at(samples, index);
    if (std::isnan(value)) {
      ++slots.back();
    } else if (value == edges.back() && axis.kind() != Axis::Kind::integer) {
      ++slots[axis.bins()];
    } else {
      ++slots[static_cast<std::size_t>(std::ranges::upper_bound(edges, value) - edges.begin())];
    }
  }
  return slots;
}

Extent extent_by_rule(const Samples& samples) {
  Extent extent{samples.type};
  for (std::uint64_t index = 0; index < samples.count; ++index) {
    const Number value = sample_at(samples, index);
    if (!std::isfinite(value)) continue;
    extent = {samples.type, std::min(extent.min, value), std::max(extent.max, value)};
  }
  return extent;
}

Slots slots_of(const Histogram& histogram) {
  Slots slots{histogram.underflow()};
  slots.insert(slots.end(), histogram.counts().begin(), histogram.counts().end());
  slots.push_back(histogram.overflow());
  slots.push_back(histogram.nan());
  return slots;
}

testing::AssertionResult same_slots(const Slots& got, const Slots& wanted) {
  if (got.size() != wanted.size()) return testing::AssertionFailure() << "the sizes differ";
  const auto [wrong, right] = std::ranges::mismatch(got, wanted);
  if (wrong == got.end()) return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << "slot " << wrong - got.begin() << " is " << *wrong << ", not " << *right;
}

}  // namespace cohist::test
