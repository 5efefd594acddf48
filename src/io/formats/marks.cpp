#include "src/io/formats/marks.hpp"

#include <algorithm>
#include <functional>

#include "src/io/record_buffer.hpp"

namespace cohist::io {
namespace {

void drop_masked(const std::uint8_t* bits, std::uint64_t pixel, std::uint64_t step,
                 std::span<std::uint8_t> kept) {
  for (std::size_t index = 0; index < kept.size();) {
    const bool is_whole_byte = step == 1 && pixel % 8 == 0 && bits[pixel / 8] == 0xff;
    if (!is_whole_byte) kept[index] &= static_cast<std::uint8_t>(bits[pixel / 8] >> pixel % 8 & 1);
    index += is_whole_byte ? 8 : 1;
    pixel += is_whole_byte ? 8 : step;
  }
}

}  // namespace

Marks::Marks(const ImageFacts& facts, DataType stored, Marked wanted) {
  if (wanted == Marked::counted) return;
  const auto add_colour = [&](const std::vector<Number>& colour) {
    if (colour.size() != facts.bands.size()) return;
    colours.emplace_back();
    for (const Number value : colour) colours.back().push_back(NoData::like_gdal(value, stored));
  };
  for (std::size_t channel = 0; channel < facts.bands.size(); ++channel) {
    if (const std::optional<Number> value = facts.bands[channel].no_data)
      values.emplace(channel, NoData::like_gdal(*value, stored));
  }
  add_colour(facts.no_data_colour);
  masks = facts.masks;
  if (facts.is_geotiff || wanted == Marked::left_out_with_transparent) alpha = facts.alpha;
  if (wanted != Marked::left_out_with_transparent) return;
  add_colour(facts.clear_colour);
  for (const Number index : facts.clear_indices)
    values.emplace(0, NoData::like_gdal(index, stored));
}

void Marker::drop(const PixelRun& run, std::size_t channel, std::span<std::uint8_t> kept) {
  drop_by_value(run.channels[channel], channel, kept);
  drop_by_others(run, channel, kept);
}

void Marker::drop_by_value(const Strand& own, std::size_t channel,
                           std::span<std::uint8_t> kept) const {
  const auto [first, end] = marks_.values.equal_range(channel);
  for (auto value = first; value != end; ++value) drop_ignored(own, value->second, kept);
}

void Marker::drop_by_others(const PixelRun& run, std::size_t channel,
                            std::span<std::uint8_t> kept) {
  const auto drop_zeros = [&](const Strand& strand) {
    drop_ignored(strand, NoData(0, strand.stored), kept);
  };
  if (run.mask) drop_zeros(*run.mask);
  if (marks_.alpha && marks_.alpha != channel) drop_zeros(run.channels[*marks_.alpha]);
  for (const auto& mask : marks_.masks) {
    drop_masked(mask->channels[mask->channels.size() > 1 ? channel : 0].data(), run.first, run.step,
                kept);
  }
  for (const std::vector<NoData>& colour : marks_.colours) {
    differs_.assign(run.count, 0);
    for (std::size_t other = 0; other < colour.size(); ++other) {
      differs_in_one_.assign(run.count, 1);
      drop_ignored(run.channels[other], colour[other], differs_in_one_);
      std::ranges::transform(differs_, differs_in_one_, differs_.begin(),
                             std::bit_or<std::uint8_t>());
    }
    std::ranges::transform(kept, differs_, kept.begin(), std::bit_and<std::uint8_t>());
  }
}

void Marker::add_channel(const PixelRun& run, std::size_t channel, std::size_t in_file,
                         Sink& sink) {
  Strand own = run.channels[channel];
  run.tell(sink);
  if (marks_.empty() && !run.mask) return sink.add(in_file, own.data, run.count, own.stride);
  if (!sink.wants(in_file)) return;
  own = made_contiguous(own, run.count, contiguous_);  // all that follows then runs in vectors
  kept_.assign(run.count, 1);
  drop_by_value(own, channel, kept_);
  drop_by_others(run, channel, kept_);
  sink.add_kept(in_file, own, kept_);
}

void Marker::add_pixels(const void* pixels, PixelRun run, const Contents& contents, Sink& sink) {
  run.tell(sink);
  if (marks_.empty()) return sink.add_pixels(pixels, run.count, contents);
  const std::size_t channels = contents.channels.size();
  for (std::size_t channel = 0; channel < channels; ++channel) {
    run.channels.push_back(
        {static_cast<const std::byte*>(pixels) + channel * size_of(contents.data_type.type),
         contents.data_type, channels});
  }
  if (sink.joint_channels().empty()) {
    for (std::size_t channel = 0; channel < channels; ++channel)
      add_channel(run, channel, channel, sink);
    return;
  }
  kept_.assign(run.count, 1);
  Strands records{.columns = {}, .count = run.count, .kept = kept_};
  for (const std::size_t channel : sink.joint_channels()) {
    drop(run, channel, kept_);
    records.columns.push_back(run.channels[channel]);
  }
  sink.add_records(records);
}

}  // namespace cohist::io
