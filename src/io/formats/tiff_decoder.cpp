#include "src/io/formats/tiff_decoder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "cohist/error.hpp"

namespace cohist::io {
namespace {

const TiffLayer& layer_with(std::size_t channel, std::span<const TiffLayer> layers) {
  const std::size_t own = channel % layers.front().page.contents().channels.size();
  const auto layer = std::ranges::find(layers, channel - own, &TiffLayer::first_channel);
  if (layer != layers.end()) return *layer;
  throw Error(fmt::format("some of its pictures lack channel {}; count one --channel at a time",
                          channel + 1));
}

}  // namespace

/// The rows of some planes of a layer, beside those that its marks depend on.
class TiffDecoder::LayerRows {
 public:
  LayerRows(TiffDecoder& decoder, const TiffLayer& layer)
      : marker(layer.marks), decoder_(decoder), layer_(layer) {
    const TiffPage& page = layer.page;
    const std::size_t channels = page.contents().channels.size();
    run.channels.assign(channels, {nullptr, page.contents().data_type, page.plane_channels()});
    for (std::size_t channel = 0; channel < channels; ++channel) {
      if (layer.marks.look_at(channel)) need(channel);
    }
    if (!layer.mask) return;
    mask_rows_.emplace(*layer.mask, 0, 0, borrow_handle());
    run.mask = {nullptr, layer.mask->contents().data_type};
  }

  void need(std::size_t channel) {
    const std::size_t plane = layer_.page.planes() > 1 ? channel : 0;
    if (!planes_.contains(plane))
      planes_.try_emplace(plane, layer_.page, plane, layer_.blank, borrow_handle());
  }

  void return_handles() {
    for (auto& handle : handles_) decoder_.return_handle(std::move(handle));
  }

  void read(std::uint32_t block, const TiffPage::Place& place, std::uint32_t row) {
    const TiffPage& page = layer_.page;
    run.count = place.pixels;
    run.first = page.pixel_at(place, row);
    for (auto& [plane, rows] : planes_) {
      const std::byte* const first = rows.row(block, row);
      for (std::size_t own = 0; own < page.plane_channels(); ++own)
        run.channels[plane + own].data = first + own * size_of(page.contents().data_type.type);
    }
    if (mask_rows_) run.mask->data = mask_rows_->row(block, row);
  }

  PixelRun run;  ///< the row that was read
  Marker marker;

 private:
  TiffHandle& borrow_handle() { return *handles_.emplace_back(decoder_.borrow_handle()); }

  TiffDecoder& decoder_;
  const TiffLayer& layer_;
  std::vector<std::unique_ptr<TiffHandle>> handles_;
  std::map<std::size_t, TiffPage::Rows> planes_;
  std::optional<TiffPage::Rows> mask_rows_;
};

std::unique_ptr<TiffHandle> TiffDecoder::borrow_handle() {
  if (const std::lock_guard lock(mutex_); !spare_handles_.empty()) {
    std::unique_ptr<TiffHandle> handle = std::move(spare_handles_.back());
    spare_handles_.pop_back();
    return handle;
  }
  return std::make_unique<TiffHandle>(file_);
}

void TiffDecoder::return_handle(std::unique_ptr<TiffHandle> handle) {
  const std::lock_guard lock(mutex_);
  spare_handles_.push_back(std::move(handle));
}

void TiffDecoder::decode(const TiffLayer& layer, std::size_t plane, Blocks blocks, Sink& sink) {
  LayerRows rows(*this, layer);
  rows.need(plane);
  for (std::uint32_t block = blocks.first; block < blocks.end; ++block) {
    const TiffPage::Place place = layer.page.place_of(block);
    for (std::uint32_t row = 0; row < place.rows; ++row) {
      rows.read(block, place, row);
      for (std::size_t own = plane; own < plane + layer.page.plane_channels(); ++own)
        rows.marker.add_channel(rows.run, own, layer.first_channel + own, sink);
    }
  }
  rows.return_handles();
}

void TiffDecoder::decode_together(std::span<const TiffLayer> layers, Blocks blocks, Sink& sink) {
  std::map<std::size_t, LayerRows> all_rows;  // by their first channels
  std::vector<std::pair<LayerRows*, std::size_t>> axes;
  for (const std::size_t channel : sink.joint_channels()) {
    const TiffLayer& layer = layer_with(channel, layers);
    LayerRows& rows = all_rows.try_emplace(layer.first_channel, *this, layer).first->second;
    rows.need(axes.emplace_back(&rows, channel - layer.first_channel).second);
  }
  std::vector<std::uint8_t> kept;
  for (std::uint32_t block = blocks.first; block < blocks.end; ++block) {
    const TiffPage::Place place = layers.front().page.place_of(block);
    for (std::uint32_t row = 0; row < place.rows; ++row) {
      for (auto& [first_channel, rows] : all_rows) rows.read(block, place, row);
      kept.assign(place.pixels, 1);
      Strands records{.columns = {}, .count = place.pixels, .kept = kept};
      for (const auto& [rows, own] : axes) {
        rows->marker.drop(rows->run, own, kept);
        records.columns.push_back(rows->run.channels[own]);
      }
      axes.front().first->run.tell(sink);
      sink.add_records(records);
    }
  }
  for (auto& [first_channel, rows] : all_rows) rows.return_handles();
}

}  // namespace cohist::io
