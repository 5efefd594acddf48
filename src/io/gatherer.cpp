#include "src/io/gatherer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "cohist/error.hpp"
#include "kernels/keys.hpp"
#include "src/core/number_text.hpp"
#include "src/core/sample_values.hpp"
#include "src/engine/thresholds.hpp"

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

void Gatherer::expect(DataType data_type) {
  if (data_type_ && data_type_->byte_order == data_type.byte_order) return;
  flush();
  data_type_ = data_type;
  if (!ignore_) return;
  const std::size_t unused_bits = 64 - 8 * size_of(data_type.type);
  const std::uint64_t all = ~std::uint64_t{0} >> unused_bits;
  const std::uint64_t mask =
      core::is_floating(data_type.type) && *ignore_ == 0 ? all >> 1 : all;  // -0 too
  ignored_ = {mask, bits_of(*ignore_, data_type.type) & mask};
  if (data_type.byte_order == std::endian::native) return;
  ignored_ = {kernels::byte_swapped(ignored_.mask) >> unused_bits,
              kernels::byte_swapped(ignored_.bits) >> unused_bits};
}

template <class Bits>
void Gatherer::append(Buffer& buffer, const std::byte* samples, std::size_t count,
                      std::size_t stride) const {
  std::byte* const end = buffer.bytes.data() + buffer.count * sizeof(Bits);
  std::size_t kept = 0;
  if (stride == 1 && !ignore_) {
    std::memcpy(end, samples, (kept = count) * sizeof(Bits));
  } else {
    const Pattern ignored = ignored_;
    for (std::size_t index = 0; index < count; ++index) {
      const Bits bits = kernels::load<Bits>(samples, index * stride);
      std::memcpy(end + kept * sizeof bits, &bits, sizeof bits);
      kept += (bits & ignored.mask) != ignored.bits ? 1 : 0;
    }
  }
  buffer.count += kept;
  buffer.ignored += count - kept;
}

void Gatherer::add(std::size_t channel, const void* samples, std::size_t count,
                   std::size_t stride) {
  if (only_ && channel != *only_) return;
  if (only_) channel = 0;
  const SampleType type = data_type_->type;
  const std::size_t size = size_of(type);
  if (stride == 1 && !ignore_ && count * size >= buffer_bytes_) {
    return take_({channel, {samples, count, type, data_type_->byte_order}});
  }
  Buffer& buffer = buffer_of(channel);
  const std::size_t capacity = buffer_bytes_ / size;
  for (const auto* next = static_cast<const std::byte*>(samples); count > 0;) {
    const std::size_t part = std::min(count, capacity - buffer.count);
    buffer.bytes.resize(std::max(buffer.bytes.size(), (buffer.count + part) * size));
    engine::with_bits_of(type, [&]<class Bits>(Bits) { append<Bits>(buffer, next, part, stride); });
    if (buffer.count >= capacity - capacity / 8) flush(channel);
    count -= part;
    if (count > 0) next += part * stride * size;
  }
}

void Gatherer::add_missing(std::size_t count) {
  buffer_of(0).missing += count;
}

Gatherer::Buffer& Gatherer::buffer_of(std::size_t channel) {
  if (buffers_.size() <= channel) buffers_.resize(channel + 1);
  return buffers_[channel];
}

void Gatherer::flush() {
  for (std::size_t channel = 0; channel < buffers_.size(); ++channel) flush(channel);
}

void Gatherer::flush(std::size_t channel) {
  Buffer& buffer = buffers_[channel];
  if (buffer.count + buffer.missing + buffer.ignored == 0) return;
  take_({channel,
         {buffer.bytes.data(), std::exchange(buffer.count, 0), data_type_->type,
          data_type_->byte_order},
         std::exchange(buffer.missing, 0),
         std::exchange(buffer.ignored, 0)});
}

}  // namespace cohist::io
