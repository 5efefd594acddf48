#include "src/io/formats/tiff_mask.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cohist/error.hpp"
#include "src/io/formats/tiff_page.hpp"
#include "src/io/record_buffer.hpp"

namespace cohist::io {
namespace {

void set_bits(std::span<const std::uint8_t> flags, std::uint64_t pixel, std::uint8_t* bits) {
  for (std::size_t index = 0; index < flags.size();) {
    const bool fills_byte = pixel % 8 == 0 && index + 8 <= flags.size();
    // The product gathers the low bits of eight bytes in its top byte.
    const std::uint64_t found =
        fills_byte ? kernels::load<std::uint64_t>(std::as_bytes(flags).data() + index, 0) *
                             0x0102040810204080 >>
                         56
                   : std::uint64_t{flags[index]} << pixel % 8;
    bits[pixel / 8] |= static_cast<std::uint8_t>(found);
    index += fills_byte ? 8 : 1;
    pixel += fills_byte ? 8 : 1;
  }
}

}  // namespace

std::shared_ptr<const BitMask> read_mask(TiffHandle& tiff, const ImageFacts& image) {
  const TiffPage page(tiff);
  const std::size_t channels = page.contents().channels.size();
  if (page.width() != image.width || page.height() != image.height ||
      (channels != 1 && channels != image.bands.size())) {
    throw Error(fmt::format(
        "the mask has {} x {} x {} samples, and the image {} x {} x {}; --ignore none counts every "
        "pixel",
        page.width(), page.height(), channels, image.width, image.height, image.bands.size()));
  }
  const std::size_t bytes = BitMask::bytes_for(std::uint64_t{image.width} * image.height, channels);
  const auto mask = std::make_shared<BitMask>();
  mask->channels.resize(channels);
  const DataType stored = page.contents().data_type;
  const NoData zero(0, stored);
  std::vector<std::uint8_t> flags;
  for (std::size_t channel = 0; channel < channels; ++channel) {
    mask->channels[channel].resize(bytes);
    const std::size_t plane = page.planes() > 1 ? channel : 0;
    TiffPage::Rows rows(page, plane, 0, tiff);
    for (std::uint32_t block = 0; block < page.blocks(); ++block) {
      const TiffPage::Place place = page.place_of(block);
      for (std::uint32_t row = 0; row < place.rows; ++row) {
        flags.assign(place.pixels, 1);
        const std::byte* const first =
            rows.row(block, row) + (channel - plane) * size_of(stored.type);
        drop_ignored({first, stored, page.plane_channels()}, zero, flags);
        set_bits(flags, page.pixel_at(place, row), mask->channels[channel].data());
      }
    }
  }
  return mask;
}

std::shared_ptr<const BitMask> read_mask_file(const std::string& path, const ImageFacts& image) {
  InputFile file(path);
  file.make_seekable();
  TiffHandle tiff(file);
  return read_mask(tiff, image);
}

}  // namespace cohist::io
