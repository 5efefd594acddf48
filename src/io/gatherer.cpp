#include "src/io/gatherer.hpp"

#include <algorithm>
#include <cstring>
#include <functional>
#include <utility>

#include "kernels/keys.hpp"
#include "src/core/sample_values.hpp"

namespace cohist::io {

void Gatherer::expect(DataType data_type, const ChannelChoice& choice) {
  choice_ = &choice;
  if (data_type_ && data_type_->byte_order == data_type.byte_order) return;
  flush();
  data_type_ = data_type;
  ignored_ = {ignore_, data_type};
}

template <class Bits>
void Gatherer::append(Buffer& buffer, const std::byte* samples, std::size_t count,
                      std::size_t stride) const {
  std::byte* const end = buffer.bytes.data() + buffer.count * sizeof(Bits);
  std::size_t kept = 0;
  if (stride == 1 && !ignore_) {
    std::memcpy(end, samples, (kept = count) * sizeof(Bits));
  } else {
    const NoData ignored = ignored_;
    for (std::size_t index = 0; index < count; ++index) {
      const Bits bits = kernels::load<Bits>(samples, index * stride);
      std::memcpy(end + kept * sizeof bits, &bits, sizeof bits);
      kept += ignored.matches(bits) ? 0U : 1U;
    }
  }
  buffer.count += kept;
  buffer.ignored += count - kept;
}

void Gatherer::add(std::size_t channel, const void* samples, std::size_t count,
                   std::size_t stride) {
  if (!wants(channel)) return;
  channel = *choice_->histograms[channel];
  const SampleType type = data_type_->type;
  const std::size_t size = size_of(type);
  if (stride == 1 && !ignore_ && count * size >= buffer_bytes_) {
    return take_({channel, {Samples{samples, count, type, data_type_->byte_order}}});
  }
  Buffer& buffer = buffer_of(channel);
  const std::size_t capacity = buffer_bytes_ / size;
  for (const auto* next = static_cast<const std::byte*>(samples); count > 0;) {
    const std::size_t part = std::min(count, capacity - buffer.count);
    buffer.bytes.resize(std::max(buffer.bytes.size(), (buffer.count + part) * size));
    core::with_bits_of(type, [&]<class Bits>(Bits) { append<Bits>(buffer, next, part, stride); });
    if (buffer.count >= capacity - capacity / 8) flush(channel);
    count -= part;
    if (count > 0) next += part * stride * size;
  }
}

void Gatherer::add_missing(std::size_t count) {
  buffer_of(0).missing += count;
}

void Gatherer::add_kept(std::size_t channel, const Strand& samples,
                        std::span<const std::uint8_t> kept) {
  if (!wants(channel)) return;
  const std::size_t dropped = count_dropped(kept);
  if (dropped == 0) return add(channel, samples.data, kept.size(), samples.stride);
  Buffer& buffer = buffer_of(*choice_->histograms[channel]);
  buffer.ignored += dropped;
  buffer.marked += dropped;
  if (ignore_) {  // what the user named is not put down to the marks
    flags_.assign(kept.size(), 1);
    drop_ignored(samples, ignored_, flags_);
    std::ranges::transform(flags_, kept, flags_.begin(), std::bit_or<std::uint8_t>());
    buffer.marked -= count_dropped(flags_);
  }
  unmarked_.resize(kept.size() * size_of(samples.stored.type));
  copy_kept(samples, kept, unmarked_.data());
  add(channel, unmarked_.data(), kept.size() - dropped, 1);
}

void Gatherer::add_records(const Strands& records) {
  if (choice_->joint.empty() && !wants(records.channel)) return;
  const std::size_t channel = choice_->joint.empty() ? *choice_->histograms[records.channel] : 0;
  while (records_.size() < 2 * (channel + 1))
    records_.emplace_back(records_.size() / 2, ignore_, buffer_bytes_, take_);
  records_[2 * channel + (records.columns.empty() ? 1 : 0)].add(records);
}

Gatherer::Buffer& Gatherer::buffer_of(std::size_t channel) {
  if (buffers_.size() <= channel) buffers_.resize(channel + 1);
  return buffers_[channel];
}

void Gatherer::flush() {
  for (std::size_t channel = 0; channel < buffers_.size(); ++channel) flush(channel);
  for (RecordBuffer& buffer : records_) buffer.flush();
}

void Gatherer::flush(std::size_t channel) {
  Buffer& buffer = buffers_[channel];
  if (buffer.count + buffer.missing + buffer.ignored == 0) return;
  take_({channel,
         {Samples{buffer.bytes.data(), std::exchange(buffer.count, 0), data_type_->type,
                  data_type_->byte_order}},
         std::exchange(buffer.missing, 0),
         std::exchange(buffer.ignored, 0),
         std::nullopt,
         0,
         std::exchange(buffer.marked, 0)});
}

}  // namespace cohist::io
