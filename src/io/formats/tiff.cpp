// The frames of a TIFF file, cut into pieces that threads decode side by side.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "cohist/error.hpp"
#include "src/io/formats/formats.hpp"
#include "src/io/formats/gdal.hpp"
#include "src/io/formats/side_files.hpp"
#include "src/io/formats/tiff_decoder.hpp"
#include "src/io/formats/tiff_layout.hpp"
#include "src/io/formats/tiff_mask.hpp"
#include "src/io/text.hpp"

namespace cohist::io {
namespace {

// Decoded. A piece may cost its handle the reading of a directory.
constexpr std::uint64_t decoded_piece_bytes = 2 << 20;

// So many small frames are each a piece, so that their directories are read side by side too.
constexpr std::size_t least_whole_frames = 32;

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
        layout_(find_tiff_layout(tiff_, options.path, file_->size().value())),
        side_files_(options),
        options_(options),
        is_joint_(options.channels.size() > 1) {
    for (const std::string& text : layout_.notes) note(text);
    turn_frame();
    contents_ = *first_page_;
    contents_.channels = names_of(layout_, contents_.channels);
  }

  Piece next() override {
    const std::size_t frames = layout_.frames.size();
    const std::uint64_t frame_bytes = file_->size().value() / frames;
    if (frames >= least_whole_frames && frame_bytes <= decoded_piece_bytes) {
      if (whole_frames_ == frames) return {};
      return {[this, frame = whole_frames_++](Sink& sink) { decode_frame(frame, sink); },
              frame_bytes};
    }
    if (next_block_ == (*layers_)[layer_].page.blocks() && !turn_plane()) return {};
    const TiffPage& page = (*layers_)[layer_].page;
    const std::uint32_t first = next_block_;
    next_block_ += static_cast<std::uint32_t>(std::clamp<std::uint64_t>(
        decoded_piece_bytes / page.block_bytes(), 1, page.blocks() - first));
    std::uint64_t stored = 0;
    for (std::uint32_t block = first; block < next_block_; ++block)
      stored += page.stored_bytes(tiff_, plane_, block);
    const TiffDecoder::Blocks blocks{first, next_block_};
    const Spot spot{.plane = next_frame_ - 1};
    if (is_joint_) {
      return {[this, spot, layers = layers_, blocks](Sink& sink) {
                sink.spot = spot;
                decoder_.decode_together(*layers, blocks, sink);
              },
              stored * layers_->size() * page.planes()};
    }
    return {[this, spot, layers = layers_, layer = layer_, plane = plane_, blocks](Sink& sink) {
              sink.spot = spot;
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
    layers_ = std::make_shared<const std::vector<TiffLayer>>(layers_of(tiff_, next_frame_++));
    layer_ = plane_ = 0;
  }

  void decode_frame(std::size_t frame, Sink& sink) {
    std::unique_ptr<TiffHandle> tiff = decoder_.borrow_handle();
    const std::vector<TiffLayer> layers = layers_of(*tiff, frame);
    decoder_.return_handle(std::move(tiff));
    sink.spot = {.plane = frame};
    if (is_joint_) return decoder_.decode_together(layers, {0, layers.front().page.blocks()}, sink);
    for (const TiffLayer& layer : layers) {
      for (std::size_t plane = 0; plane < layer.page.planes(); ++plane)
        decoder_.decode(layer, plane, {0, layer.page.blocks()}, sink);
    }
  }

  /// After the first frame, threads may call it side by side.
  std::vector<TiffLayer> layers_of(TiffHandle& tiff, std::size_t frame) {
    std::vector<TiffLayer> layers;
    for (const TiffImage& image : layout_.frames[frame]) {
      layers.push_back(layer_of(tiff, image));
      if (is_joint_ && !layers.back().page.has_grid_of(layers.front().page))
        throw Error("its channels differ in size or tiling; count one --channel at a time");
    }
    return layers;
  }

  TiffLayer layer_of(TiffHandle& tiff, const TiffImage& image) {
    tiff.turn_to(image.directory);
    TiffLayer layer{TiffPage(tiff)};
    if (image.place > 0) layer.page = layer.page.in_stack(tiff, image.place);
    const Contents& found = layer.page.contents();
    ImageFacts facts = facts_of(tiff, image, layer.page);
    if (!first_page_) {
      first_page_ = found;
      shape_ = {Shape::Kind::pages, {layout_.frames.size(), facts.height, facts.width}};
      if (layout_.groups == 1) facts.name(first_page_->channels);
    }
    if (found.data_type.type != first_page_->data_type.type ||
        found.channels.size() != first_page_->channels.size()) {
      throw Error(
          fmt::format("page {} has {} x {}, but the first has {} x {}; split the file and count "
                      "them separately",
                      image.number + 1, found.channels.size(), name_of(found.data_type.type),
                      first_page_->channels.size(), name_of(first_page_->data_type.type)));
    }
    check_plane(facts.height, facts.width, options_);
    if (layer.page.has_doubtful_order()) {
      note(
          "its 24-bit samples are read in the file's byte order, as by libtiff; if GDAL wrote it, "
          "they may be in the other");
    }
    layer.first_channel = image.group * found.channels.size();
    if (image.mask != 0 && options_.marked != Marked::counted) {
      tiff.turn_to(image.mask);
      const TiffPage mask(tiff);
      if (mask.has_grid_of(layer.page) && mask.contents().channels.size() == 1) {
        layer.mask = mask;
      } else {
        facts.masks.push_back(read_mask(tiff, facts));
      }
    }
    if (const std::optional<Number> value = facts.bands.front().no_data)
      layer.blank = NoData::like_gdal(*value, found.data_type).bits();
    layer.marks = {facts, found.data_type, options_.marked};
    return layer;
  }

  /// The handle is at the page.
  ImageFacts facts_of(const TiffHandle& tiff, const TiffImage& image, const TiffPage& page) {
    ImageFacts facts{.width = page.width(),
                     .height = page.height(),
                     .bands = std::vector<ImageFacts::Band>(page.contents().channels.size()),
                     .alpha = page.alpha(),
                     .is_geotiff = tiff.is_geotiff()};
    read_gdal_tags(tiff.text(gdal_no_data_tag), tiff.text(gdal_metadata_tag), facts);
    if (image.place == 0) side_files_.amend(facts, image.number);
    facts.tell(*this);
    return facts;
  }

  File file_;
  TiffHandle tiff_;  // walks the pages
  TiffDecoder decoder_;
  TiffLayout layout_;
  SideFiles side_files_;
  ReadOptions options_;
  bool is_joint_;
  std::optional<Contents> first_page_;
  std::size_t whole_frames_ = 0;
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
