#include "src/io/record_buffer.hpp"

#include <algorithm>
#include <cstring>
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
    for (std::size_t index = 0; index < kept.size(); ++index) {
      if (no_data.matches(element<Bits>(strand, index))) kept[index] = 0;
    }
  });
}

void copy_kept(const Strand strand, std::span<const std::uint8_t> kept, std::byte* to) {
  core::with_bits_of(strand.stored.type, [=]<class Bits>(Bits) {
    std::byte* next = to;
    for (std::size_t index = 0; index < kept.size(); ++index) {
      const Bits bits = element<Bits>(strand, index);
      std::memcpy(next, &bits, sizeof bits);
      next += kept[index] * sizeof bits;
    }
  });
}

void RecordBuffer::add(const Strands& records) {
  std::vector<Strand> strands = records.columns;
  if (records.weights) strands.push_back(*records.weights);
  expect(strands, records.columns.size());
  kept_.assign(records.count, 1);
  for (std::size_t index = 0; ignore_ && index < columns_; ++index)
    drop_ignored(strands[index], fields_[index].no_data, kept_);
  std::size_t bytes = 0;
  for (std::size_t index = 0; index < strands.size(); ++index) {
    const std::size_t size = size_of(strands[index].stored.type);
    std::vector<std::byte>& own = fields_[index].bytes;
    own.resize(std::max(own.size(), (count_ + records.count) * size));
    copy_kept(strands[index], kept_, own.data() + count_ * size);
    bytes += (count_ + records.count) * size;
  }
  const auto dropped = static_cast<std::size_t>(std::ranges::count(kept_, 0));
  count_ += records.count - dropped;
  ignored_ += dropped + records.ignored;
  if (records.weights) weightless_ += records.ignored;
  if (bytes >= most_bytes_) flush();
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
  Block block{.missing = columns_ == 0 ? count_ : 0,
              .ignored = std::exchange(ignored_, 0),
              .weightless = std::exchange(weightless_, 0)};
  for (const Field& field : fields_) {
    const Samples samples{field.bytes.data(), count_, field.stored.type, field.stored.byte_order};
    if (block.columns.size() < columns_) {
      block.columns.push_back(samples);
    } else {
      block.weights = samples;
    }
  }
  count_ = 0;
  take_(block);
}

}  // namespace cohist::io
