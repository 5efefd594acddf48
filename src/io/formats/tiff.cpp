// The frames of a TIFF file, cut into pieces that threads decode side by side.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "cohist/error.hpp"
#include "src/core/number_text.hpp"
#include "src/io/formats/formats.hpp"
#include "src/io/formats/tiff_decoder.hpp"
#include "src/io/formats/tiff_layout.hpp"
#include "src/io/table/cell.hpp"
#include "src/io/text.hpp"

namespace cohist::io {
namespace {

// Decoded. A piece may cost its handle the reading of a directory.
constexpr std::uint64_t decoded_piece_bytes = 2 << 20;

constexpr std::uint32_t gdal_no_data_tag = 42113;

/// GDAL's no-data value, if the page has one that its samples can have.
std::optional<Number> no_data_of(const TiffHandle& tiff, DataType stored) {
  const std::span letters = tiff.values<char>(gdal_no_data_tag, TIFF_ASCII);
  const std::string_view text = trimmed({letters.begin(), std::ranges::find(letters, 0)});
  const std::optional<Number> value =
      is_one_of(text, {"nan", "-nan"}) ? Number{NAN} : core::from_text(text);
  try {
    (void)NoData(value, stored);
  } catch (const InvalidArgument&) {
    return std::nullopt;
  }
  return value;
}

/// The file's own names if it has a different one for each, and otherwise numbers.
std::vector<std::string> names_of(const TiffLayout& layout,
                                  const std::vector<std::string>& in_page) {
  const std::set<std::string> given(layout.names.begin(), layout.names.end());
  const bool are_usable = given.size() == layout.names.size() && !given.contains("");
  const std::size_t channels = layout.groups * in_page.size();
  if (channels == 1 || !are_usable ||
      (given.size() != channels && (given.size() != layout.groups || layout.groups == 1)))
    return layout.groups == 1 ? in_page : channel_names(0, channels, false);
  std::vector<std::string> names;
  for (const std::string& name : layout.names) {
    for (std::size_t index = 0; index < channels / given.size(); ++index)
      names.push_back(valid_text(given.size() == channels ? name : name + " " + in_page[index]));
  }
  return names;
}

class TiffSource final : public Source {
 public:
  TiffSource(File file, const ReadOptions& options)
      : file_(std::move(file)),
        tiff_(*file_),
        decoder_(*file_),
        layout_(find_tiff_layout(tiff_, file_->size().value())),
        ignore_(options.ignore),
        ignores_marked_(options.ignores_marked),
        is_joint_(options.channels.size() > 1) {
    for (const std::string& text : layout_.notes) note(text);
    turn_frame();
    contents_ = layers_->front().page.contents();
    contents_.channels = names_of(layout_, contents_.channels);
  }

  Piece next() override {
    if (next_block_ == (*layers_)[layer_].page.blocks() && !turn_plane()) return {};
    const TiffPage& page = (*layers_)[layer_].page;
    const std::uint32_t first = next_block_;
    next_block_ += static_cast<std::uint32_t>(std::clamp<std::uint64_t>(
        decoded_piece_bytes / page.block_bytes(), 1, page.blocks() - first));
    std::uint64_t stored = 0;
    for (std::uint32_t block = first; block < next_block_; ++block)
      stored += page.stored_bytes(tiff_, plane_, block);
    const TiffDecoder::Blocks blocks{first, next_block_};
    if (is_joint_) {
      return {[this, layers = layers_, blocks](Sink& sink) {
                decoder_.decode_together(*layers, blocks, sink);
              },
              stored * layers_->size() * page.planes()};
    }
    return {[this, layers = layers_, layer = layer_, plane = plane_, blocks](Sink& sink) {
              decoder_.decode((*layers)[layer], plane, blocks, sink);
            },
            stored};
  }

 private:
  /// Where planes are decoded together, a frame's first stands for all.
  bool turn_plane() {
    if (!is_joint_ && plane_ + 1 < (*layers_)[layer_].page.planes()) {
      ++plane_;
    } else if (!is_joint_ && layer_ + 1 < layers_->size()) {
      ++layer_;
      plane_ = 0;
    } else if (next_frame_ < layout_.frames.size()) {
      turn_frame();
    } else {
      return false;
    }
    next_block_ = 0;
    return true;
  }

  void turn_frame() {
    std::vector<TiffLayer> layers;
    for (const TiffImage& image : layout_.frames[next_frame_++]) {
      layers.push_back(layer_of(image));
      if (is_joint_ && !layers.back().page.has_grid_of(layers.front().page))
        throw Error("its channels differ in size or tiling; count one --channel at a time");
    }
    layers_ = std::make_shared<const std::vector<TiffLayer>>(std::move(layers));
    layer_ = plane_ = 0;
  }

  TiffLayer layer_of(const TiffImage& image) {
    tiff_.turn_to(image.directory);
    TiffLayer layer{TiffPage(tiff_)};
    if (image.place) layer.page = layer.page.in_stack(tiff_, *image.place);
    const Contents& found = layer.page.contents();
    if (!first_page_) first_page_ = found;
    if (found.data_type.type != first_page_->data_type.type ||
        found.channels.size() != first_page_->channels.size()) {
      throw Error(
          fmt::format("page {} has {} x {}, but the first has {} x {}; split the file and count "
                      "them separately",
                      image.number + 1, found.channels.size(), name_of(found.data_type.type),
                      first_page_->channels.size(), name_of(first_page_->data_type.type)));
    }
    if (layer.page.bits() == 24) {
      note(
          "its 24-bit samples are read in the file's byte order, as by libtiff; if GDAL wrote it, "
          "they may be in the other");
    }
    layer.first_channel = image.group * found.channels.size();
    find_marks(image, layer);
    return layer;
  }

  void find_marks(const TiffImage& image, TiffLayer& layer) {
    const DataType stored = layer.page.contents().data_type;
    if (const std::optional<Number> value = no_data_of(tiff_, stored)) {
      const NoData no_data(value, stored);
      layer.blank = no_data.bits();  // as GDAL reads it
      if (ignores_marked_) {
        layer.no_data = no_data;
      } else if (!std::isnan(*value) && !NoData(ignore_, stored).matches(layer.blank)) {
        note(fmt::format(
            "it marks {} as no data, which is counted all the same; --ignore nodata leaves it out",
            core::exact_text(*value)));
      }
    }
    if (image.mask == 0) return;
    if (!ignores_marked_) {
      note("it has a mask, but the masked pixels are counted; --ignore nodata leaves them out");
      return;
    }
    tiff_.turn_to(image.mask);
    if (!layer.mask.emplace(tiff_).has_grid_of(layer.page))
      throw Error(
          "its mask has other strips or tiles than the image, so --ignore nodata cannot apply it");
  }

  File file_;
  TiffHandle tiff_;  // walks the pages
  TiffDecoder decoder_;
  TiffLayout layout_;
  std::optional<Number> ignore_;
  bool ignores_marked_;
  bool is_joint_;
  std::optional<Contents> first_page_;
  std::size_t next_frame_ = 0;
  std::shared_ptr<const std::vector<TiffLayer>> layers_;  // of the present frame
  std::size_t layer_ = 0;
  std::size_t plane_ = 0;
  std::uint32_t next_block_ = 0;
};

}  // namespace

std::unique_ptr<Source> open_tiff(File file, const ReadOptions& options) {
  file->make_seekable();
  return std::make_unique<TiffSource>(std::move(file), options);
}

}  // namespace cohist::io
