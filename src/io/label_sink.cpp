#include "src/io/label_sink.hpp"

#include <algorithm>
#include <cstring>

#include "src/core/sample_values.hpp"
#include "src/io/record_buffer.hpp"

namespace cohist::io {
namespace {

// So many records stay in a core's cache while they are paired and copied.
constexpr std::size_t most_paired = 16 << 10;

}  // namespace

void LabelSink::add_records(const Strands& records) {
  // Samples for no labels at all are refused at the end of their file.
  if (image_.pixels() == 0 || (joint_channels().empty() && !wants(records.channel))) return;
  for (std::size_t done = 0; done < records.count;) {
    Strands part = records;
    part.count = std::min(records.count - done, most_paired);
    const std::span labelled =
        find_labels({spot.plane, spot.first + done * spot.step, spot.step}, part);
    for (Strand& column : part.columns) {
      column.data = static_cast<const std::byte*>(column.data) +
                    done * column.stride * size_of(column.stored.type);
    }
    if (!part.kept.empty()) part.kept = part.kept.subspan(done, part.count);
    done += part.count;
    if (count_dropped(labelled) > 0) drop_unlabelled(labelled, part);
    if (part.count > 0) next_.add_records(part);
  }
}

/// Sets the part's groups, and may shorten it. Returns the labels' own marks, if they have any.
/// Places wrap around, since the labels of one plane serve for each.
std::span<const std::uint8_t> LabelSink::find_labels(const Spot& run, Strands& part) {
  const DataType type{image_.type(), std::endian::native};
  const std::uint64_t pixels = image_.pixels();
  const std::span marks = image_.kept();
  if (order_.is_plain(run)) {
    const std::uint64_t first = order_.start_of(run) % pixels;
    part.count = std::min(part.count, pixels - first);
    part.groups = {image_.labels() + first * size_of(type.type), type};
    return marks.empty() ? marks : marks.subspan(first, part.count);
  }
  order_.find_places(run, part.count, places_);
  labels_.resize(part.count * size_of(type.type));
  labelled_.clear();
  core::with_bits_of(type.type, [&]<class Bits>(Bits) {
    for (std::byte* to = labels_.data(); std::uint64_t place : places_) {
      if (place >= pixels) place %= pixels;
      std::memcpy(to, image_.labels() + place * sizeof(Bits), sizeof(Bits));
      to += sizeof(Bits);
      if (!marks.empty()) labelled_.push_back(marks[place]);
    }
  });
  part.groups = {labels_.data(), type};
  return labelled_;
}

/// They belong to no group, so they cannot even be reported as ignored.
void LabelSink::drop_unlabelled(std::span<const std::uint8_t> labelled, Strands& part) {
  copies_.resize(part.columns.size() + 2);
  auto copy = copies_.begin();
  const auto thinned = [&](const Strand& strand) {
    copy->resize(labelled.size() * size_of(strand.stored.type));
    copy_kept(strand, labelled, copy->data());
    return Strand{(copy++)->data(), strand.stored};
  };
  part.count -= count_dropped(labelled);
  for (Strand& column : part.columns) column = thinned(column);
  part.groups = thinned(part.groups.value());
  if (part.kept.empty()) return;
  part.kept = {static_cast<const std::uint8_t*>(thinned({part.kept.data(), {}}).data), part.count};
}

}  // namespace cohist::io
