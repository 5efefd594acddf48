#include "src/io/record_buffer.hpp"

#include <algorithm>
#include <cstring>
#include <functional>
#include <numeric>
#include <utility>

#include "src/core/sample_values.hpp"

namespace cohist::io {
namespace {

template <class Bits>
Bits element(const Strand& strand, std::size_t index) {
  return kernels::load<Bits>(static_cast<const std::byte*>(strand.data), index * strand.stride);
}

}  // namespace

void drop_ignored(const Strand strand, NoData no_data, std::span<std::uint8_t> kept) {
  core::with_bits_of(strand.stored.type, [&]<class Bits>(Bits) {
    // With all in locals, the stores cannot alias it, and the loop runs in vectors.
    const auto drop = [no_data, kept](const Strand own) {
      const NoData value = no_data;
      const std::span flags = kept;
      for (std::size_t index = 0; index < flags.size(); ++index)
        flags[index] &= static_cast<std::uint8_t>(!value.matches(element<Bits>(own, index)));
    };
    if (strand.stride == 1) return drop({strand.data, strand.stored, 1});
    drop(strand);
  });
}

std::size_t count_dropped(std::span<const std::uint8_t> kept) {
  std::size_t dropped = kept.size();
  // Sums that fit a byte need no widening.
  for (std::size_t part = 0; !kept.empty(); kept = kept.subspan(part)) {
    part = std::min<std::size_t>(kept.size(), 128);
    dropped -= std::accumulate(kept.data(), kept.data() + part, std::uint8_t{0},
                               std::plus<std::uint8_t>());
  }
  return dropped;
}

void copy_kept(const Strand strand, std::span<const std::uint8_t> kept, std::byte* to) {
  core::with_bits_of(strand.stored.type, [=]<class Bits>(Bits) {
    constexpr std::size_t group = sizeof(std::uint64_t);
    const Strand own = strand;
    const std::span flags = kept;
    std::byte* next = to;
    for (std::size_t first = 0; first < flags.size(); first += group) {
      const std::size_t end = std::min(first + group, flags.size());
      // No-data comes in areas, so most groups are kept or dropped whole.
      const std::uint64_t all =
          end - first == group
              ? kernels::load<std::uint64_t>(std::as_bytes(flags).data(), first / group)
              : 1;
      if (all == 0) continue;
      if (all == 0x0101010101010101 && own.stride == 1) {
        std::memcpy(next, static_cast<const std::byte*>(own.data) + first * sizeof(Bits),
                    group * sizeof(Bits));
        next += group * sizeof(Bits);
        continue;
      }
      for (std::size_t index = first; index < end; ++index) {
        const Bits bits = element<Bits>(own, index);
        std::memcpy(next, &bits, sizeof bits);
        next += flags[index] * sizeof bits;
      }
    }
  });
}

Strand made_contiguous(const Strand strand, std::size_t count, std::vector<std::byte>& copy) {
  if (strand.stride == 1) return strand;
  copy.resize(count * size_of(strand.stored.type));
  core::with_bits_of(strand.stored.type, [&]<class Bits>(Bits) {
    const Strand own = strand;
    std::byte* const to = copy.data();
    for (std::size_t index = 0, end = count; index < end; ++index) {
      const Bits bits = element<Bits>(own, index);
      std::memcpy(to + index * sizeof bits, &bits, sizeof bits);
    }
  });
  return {copy.data(), strand.stored};
}

void RecordBuffer::add(const Strands& records) {
  std::vector<Strand> strands = records.columns;
  if (records.weights) strands.push_back(*records.weights);
  if (records.groups) strands.push_back(*records.groups);
  has_groups_ = records.groups.has_value();
  expect(strands, records.columns.size());
  kept_.assign(records.count, 1);
  for (std::size_t index = 0; ignore_ && index < columns_; ++index)
    drop_ignored(strands[index], fields_[index].no_data, kept_);
  const std::size_t by_value = count_dropped(kept_);
  std::ranges::transform(records.kept, kept_, kept_.begin(), std::bit_and<std::uint8_t>());
  std::size_t bytes = 0;
  for (std::size_t index = 0; index < strands.size(); ++index) {
    const std::size_t size = size_of(strands[index].stored.type);
    std::vector<std::byte>& own = fields_[index].bytes;
    own.resize(std::max(own.size(), (count_ + records.count) * size));
    copy_kept(strands[index], kept_, own.data() + count_ * size);
    bytes += (count_ + records.count) * size;
  }
  const std::size_t dropped = count_dropped(kept_);
  if (records.groups && dropped + records.ignored > 0) {
    kept_.resize(records.count + records.ignored);
    keep_ignored(*records.groups);
  }
  marked_ += dropped - by_value;
  count_ += records.count - dropped;
  ignored_ += dropped + records.ignored;
  weightless_ += records.ignored;
  if (bytes + ignored_groups_.size() >= most_bytes_) flush();
}

void RecordBuffer::keep_ignored(const Strand& groups) {
  for (std::uint8_t& flag : kept_) flag ^= 1;
  const std::size_t size = size_of(groups.stored.type);
  const std::size_t before = ignored_groups_.size();
  ignored_groups_.resize(before + kept_.size() * size);
  copy_kept(groups, kept_, &ignored_groups_[before]);
  ignored_groups_.resize(ignored_groups_.size() - count_dropped(kept_) * size);
}

void RecordBuffer::expect(std::span<const Strand> strands, std::size_t columns) {
  const auto is_alike = [](const Strand& strand, const Field& field) {
    return strand.stored.type == field.stored.type &&
           strand.stored.byte_order == field.stored.byte_order;
  };
  if (columns == columns_ && std::ranges::equal(strands, fields_, is_alike)) return;
  flush();
  columns_ = columns;
  fields_.resize(strands.size());
  for (std::size_t index = 0; index < strands.size(); ++index) {
    fields_[index].stored = strands[index].stored;
    fields_[index].no_data = {index < columns ? ignore_ : std::nullopt, strands[index].stored};
  }
}

void RecordBuffer::flush() {
  if (count_ + ignored_ == 0) return;
  const auto samples_of = [](const Field& field, const std::vector<std::byte>& bytes,
                             std::size_t count) {
    return Samples{bytes.data(), count, field.stored.type, field.stored.byte_order};
  };
  Block block{.channel = channel_,
              .ignored = std::exchange(ignored_, 0),
              .weightless = std::exchange(weightless_, 0),
              .marked = std::exchange(marked_, 0)};
  const std::size_t count = std::exchange(count_, 0);
  if (has_groups_) {
    block.groups = samples_of(fields_.back(), ignored_groups_, block.ignored);
    if (block.ignored > 0) take_(block);
    ignored_groups_.clear();
    if (count == 0) return;
    block = {.channel = channel_,
             .groups = samples_of(fields_.back(), fields_.back().bytes, count)};
  }
  block.missing = columns_ == 0 ? count : 0;
  for (const Field& field : std::span(fields_).first(fields_.size() - (has_groups_ ? 1 : 0))) {
    if (block.columns.size() < columns_) {
      block.columns.push_back(samples_of(field, field.bytes, count));
    } else {
      block.weights = samples_of(field, field.bytes, count);
    }
  }
  take_(block);
}

}  // namespace cohist::io
