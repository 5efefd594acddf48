#include "src/io/formats/tiff_layout.hpp"

#include <fmt/format.h>

#include "src/io/formats/imagej.hpp"
#include "src/io/formats/ome.hpp"
#include "src/io/formats/tiff_directories.hpp"
#include "src/io/formats/tiff_stack.hpp"
#include "src/io/formats/xml.hpp"

namespace cohist::io {
namespace {

/// PerkinElmer's slides have a page for each channel, which is named in that page's description.
void arrange_as_qpi(TiffHandle& tiff, std::span<const TiffImage> images, TiffLayout& layout) {
  if (images.size() == 1 || images.size() > most_channels) return;
  layout.groups = images.size();
  TiffFrame& frame = layout.frames.emplace_back();
  for (const TiffImage& image : images) {
    tiff.turn_to(image.directory);
    const auto elements = xml_elements(tiff.text(TIFFTAG_IMAGEDESCRIPTION), {"Name"});
    frame.emplace_back(image).group = layout.names.size();
    layout.names.push_back(elements.size() > 1 ? elements[1].text : "");
  }
}

}  // namespace

void TiffLayout::deal(std::span<const TiffImage> images, std::uint64_t channels,
                      std::uint64_t stride) {
  if (channels > most_channels || stride == 0 || stride > images.size() ||
      images.size() % (stride * channels) != 0) {
    notes.insert(
        fmt::format("it names {} channels, which do not fit its {} pages and are counted together",
                    channels, images.size()));
    return;
  }
  groups = channels;
  frames.resize(images.size() / channels);
  for (std::size_t index = 0; index < images.size(); ++index) {
    const std::size_t frame = index / (stride * channels) * stride + index % stride;
    frames[frame].emplace_back(images[index]).group = index / stride % channels;
  }
}

TiffLayout find_tiff_layout(TiffHandle& tiff, const std::string& path, std::uint64_t file_bytes) {
  const std::vector<std::string> descriptions = tiff.descriptions();
  const bool is_qpi = tiff.text(TIFFTAG_SOFTWARE).starts_with("PerkinElmer-QPI");
  TiffLayout layout;
  const std::vector<TiffImage> images = find_images(tiff, file_bytes, layout.notes);
  tiff.turn_to(images.front().directory);
  const std::size_t samples = tiff.field<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL, 1);
  // Micro-Manager writes both, and only OME's tells which page is which.
  for (const std::string& description : descriptions) {
    if (layout.frames.empty()) arrange_as_ome(description, path, samples, images, layout);
  }
  for (const std::string& description : descriptions) {
    if (layout.frames.empty()) ImageJ(tiff, description).arrange(images, layout);
    if (layout.frames.empty()) arrange_as_shaped(tiff, description, images, layout);
  }
  if (layout.frames.empty() && is_qpi) arrange_as_qpi(tiff, images, layout);
  if (layout.frames.empty()) {
    for (const TiffImage& image : images) layout.frames.push_back({image});
  }
  return layout;
}

}  // namespace cohist::io
