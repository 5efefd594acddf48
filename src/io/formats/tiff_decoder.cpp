#include "src/io/formats/tiff_decoder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "cohist/error.hpp"
#include "src/io/record_buffer.hpp"

namespace cohist::io {
namespace {

/// Copies the samples that are kept to the front of `copy`.
Strand compacted(const Strand& strand, std::span<const std::uint8_t> kept,
                 std::vector<std::byte>& copy) {
  copy.resize(kept.size() * size_of(strand.stored.type));
  copy_kept(strand, kept, copy.data());
  return {copy.data(), strand.stored};
}

const TiffLayer& layer_with(std::size_t channel, std::span<const TiffLayer> layers) {
  const std::size_t own = channel % layers.front().page.contents().channels.size();
  const auto layer = std::ranges::find(layers, channel - own, &TiffLayer::first_channel);
  if (layer != layers.end()) return *layer;
  throw Error(fmt::format("some of its pictures lack channel {}; count one --channel at a time",
                          channel + 1));
}

}  // namespace

/// The rows of one plane of a layer, beside those of its mask.
class TiffDecoder::Plane {
 public:
  Plane(TiffDecoder& decoder, const TiffLayer& layer, std::size_t plane)
      : decoder_(decoder), layer_(layer), rows_(layer.page, plane, layer.blank, borrow_handle()) {
    if (layer.mask) mask_rows_.emplace(*layer.mask, 0, 0, borrow_handle());
  }

  /// After an error the handles are dropped instead, since their state is unknown.
  void return_handles() {
    const std::lock_guard lock(decoder_.mutex_);
    std::ranges::move(handles_, std::back_inserter(decoder_.spare_handles_));
  }

  void read(std::uint32_t block, std::uint32_t row) {
    row_ = rows_.row(block, row);
    if (mask_rows_) mask_row_ = mask_rows_->row(block, row);
  }

  [[nodiscard]] bool is_filtered() const { return layer_.no_data || layer_.mask; }

  /// Of the row that was read, for a channel among the plane's own.
  [[nodiscard]] Strand strand(std::size_t channel) const {
    const DataType stored = layer_.page.contents().data_type;
    return {row_ + channel * size_of(stored.type), stored, layer_.page.plane_channels()};
  }

  void drop_marked(std::size_t channel, std::span<std::uint8_t> kept) const {
    if (layer_.no_data) drop_ignored(strand(channel), *layer_.no_data, kept);
    if (!layer_.mask) return;
    const DataType stored = layer_.mask->contents().data_type;
    drop_ignored({mask_row_, stored, layer_.mask->plane_channels()}, NoData(0, stored), kept);
  }

 private:
  TiffHandle& borrow_handle() {
    const std::lock_guard lock(decoder_.mutex_);
    auto& spare = decoder_.spare_handles_;
    if (spare.empty()) return *handles_.emplace_back(std::make_unique<TiffHandle>(decoder_.file_));
    handles_.push_back(std::move(spare.back()));
    spare.pop_back();
    return *handles_.back();
  }

  TiffDecoder& decoder_;
  const TiffLayer& layer_;
  std::vector<std::unique_ptr<TiffHandle>> handles_;
  TiffPage::Rows rows_;
  std::optional<TiffPage::Rows> mask_rows_;
  const std::byte* row_ = nullptr;
  const std::byte* mask_row_ = nullptr;
};

void TiffDecoder::decode(const TiffLayer& layer, std::size_t plane, Blocks blocks, Sink& sink) {
  Plane rows(*this, layer, plane);
  std::vector<std::uint8_t> kept;
  std::vector<std::byte> copy;
  for (std::uint32_t block = blocks.first; block < blocks.end; ++block) {
    const TiffPage::Place place = layer.page.place_of(block);
    for (std::uint32_t row = 0; row < place.rows; ++row) {
      rows.read(block, row);
      for (std::size_t own = 0; own < layer.page.plane_channels(); ++own) {
        const std::size_t channel = layer.first_channel + plane + own;
        Strand strand = rows.strand(own);
        std::size_t dropped = 0;
        if (rows.is_filtered()) {
          kept.assign(place.pixels, 1);
          rows.drop_marked(own, kept);
          strand = compacted(strand, kept, copy);
          dropped = static_cast<std::size_t>(std::ranges::count(kept, 0));
          sink.add_ignored(channel, dropped);
        }
        sink.add(channel, strand.data, place.pixels - dropped, strand.stride);
      }
    }
  }
  rows.return_handles();
}

void TiffDecoder::decode_together(std::span<const TiffLayer> layers, Blocks blocks, Sink& sink) {
  std::map<std::size_t, Plane> planes;  // by their first channels
  std::vector<std::pair<const Plane*, std::size_t>> axes;
  bool is_filtered = false;
  for (const std::size_t channel : sink.joint_channels()) {
    const TiffLayer& layer = layer_with(channel, layers);
    const std::size_t own = channel - layer.first_channel;
    const std::size_t plane = layer.page.planes() > 1 ? own : 0;
    const Plane& rows =
        planes.try_emplace(layer.first_channel + plane, *this, layer, plane).first->second;
    axes.emplace_back(&rows, own - plane);
    is_filtered = is_filtered || rows.is_filtered();
  }
  std::vector<std::uint8_t> kept;
  std::vector<std::vector<std::byte>> copies(axes.size());
  for (std::uint32_t block = blocks.first; block < blocks.end; ++block) {
    const TiffPage::Place place = layers.front().page.place_of(block);
    for (std::uint32_t row = 0; row < place.rows; ++row) {
      for (auto& [first_channel, rows] : planes) rows.read(block, row);
      kept.assign(is_filtered ? place.pixels : 0, 1);
      for (const auto& [rows, own] : axes) rows->drop_marked(own, kept);
      const auto dropped = static_cast<std::size_t>(std::ranges::count(kept, 0));
      Strands records{{}, place.pixels - dropped, {}, dropped};
      for (const auto& [rows, own] : axes) {
        const Strand strand = rows->strand(own);
        records.columns.push_back(
            is_filtered ? compacted(strand, kept, copies[records.columns.size()]) : strand);
      }
      sink.add_records(records);
    }
  }
  for (auto& [first_channel, rows] : planes) rows.return_handles();
}

}  // namespace cohist::io
