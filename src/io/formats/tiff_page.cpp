#include "src/io/formats/tiff_page.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "cohist/error.hpp"
#include "support/portable.hpp"

namespace cohist::io {
namespace {

SampleType type_of(std::uint16_t format, unsigned bits) {
  using enum SampleType;
  const bool whole_word = bits >= 8 && std::has_single_bit(bits) && bits <= 64;
  const auto width = static_cast<std::size_t>(std::bit_width((std::max(bits, 8U) - 1) / 8));
  if (format == SAMPLEFORMAT_IEEEFP && whole_word && bits > 8)
    return std::array{f16, f32, f64}[width - 1];
  if (bits >= 1 && bits <= 64) {
    if (format == SAMPLEFORMAT_INT) return std::array{i8, i16, i32, i64}[width];
    if (format == SAMPLEFORMAT_UINT || format == SAMPLEFORMAT_VOID)
      return std::array{u8, u16, u32, u64}[width];
  }
  throw Error(
      fmt::format("its {}-bit samples of TIFF format {} are not supported; save it as integers, or "
                  "floats of 16, 32 or 64 bits",
                  bits, format));
}

std::vector<std::string> names_of(TiffHandle& tiff, std::uint16_t photometric) {
  std::uint16_t extras = 0;
  const std::uint16_t* kinds = nullptr;
  TIFFGetField(tiff.get(), TIFFTAG_EXTRASAMPLES, &extras, &kinds);
  std::size_t colours = photometric <= PHOTOMETRIC_MINISBLACK ? 1 : 0;
  if (photometric == PHOTOMETRIC_RGB) colours = 3;
  if (photometric == PHOTOMETRIC_SEPARATED) colours = 4;
  return channel_names(colours, tiff.field<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL, 1),
                       extras == 1 && kinds[0] != EXTRASAMPLE_UNSPECIFIED);
}

/// Samples of odd widths are packed from the top bit down, except that libtiff puts 24-bit ones in
/// the machine's order. Gives them little-endian, in `size` bytes each.
std::vector<std::byte> unpacked(const std::byte* row, std::size_t count, unsigned bits,
                                SampleType type) {
  static_assert(std::endian::native == std::endian::little);
  const std::size_t size = size_of(type);
  const std::uint64_t sign = name_of(type).front() == 'i' ? std::uint64_t{1} << (bits - 1) : 0;
  std::vector<std::byte> samples(count * size);
  for (std::size_t index = 0, bit = 0; index < count; ++index) {
    std::uint64_t value = 0;
    for (unsigned left = bits; left > 0;) {
      const unsigned taken = std::min(left, 8 - static_cast<unsigned>(bit % 8));
      const unsigned byte = std::to_integer<unsigned>(row[bit / 8]) >> (8 - bit % 8 - taken);
      value = value << taken | (byte & ((1U << taken) - 1));
      bit += taken;
      left -= taken;
    }
    if (bits == 24) value = __builtin_bswap64(value) >> 40;
    value = (value ^ sign) - sign;
    std::memcpy(&samples[index * size], &value, size);
  }
  return samples;
}

}  // namespace

TiffPage::TiffPage(TiffHandle& tiff)
    : directory_(TIFFCurrentDirOffset(tiff.get())),
      width_(tiff.field<std::uint32_t>(TIFFTAG_IMAGEWIDTH)),
      height_(tiff.field<std::uint32_t>(TIFFTAG_IMAGELENGTH)),
      bits_(tiff.field<std::uint16_t>(TIFFTAG_BITSPERSAMPLE)),
      photometric_(tiff.field<std::uint16_t>(TIFFTAG_PHOTOMETRIC)),
      tiled_(TIFFIsTiled(tiff.get()) != 0),
      planar_(tiff.field<std::uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE),
      converts_to_rgb_(photometric_ == PHOTOMETRIC_YCBCR && !planar_ &&
                       tiff.field<std::uint16_t>(TIFFTAG_COMPRESSION) == COMPRESSION_JPEG),
      contents_{
          {type_of(tiff.field<std::uint16_t>(TIFFTAG_SAMPLEFORMAT), bits_), std::endian::native},
          names_of(tiff, converts_to_rgb_ ? PHOTOMETRIC_RGB : photometric_),
          photometric_ == PHOTOMETRIC_PALETTE ? "palette index" : "value"} {
  const auto compression = tiff.field<std::uint16_t>(TIFFTAG_COMPRESSION);
  if (TIFFIsCODECConfigured(compression) == 0) {
    throw Error(fmt::format(
        "this libtiff cannot decode its compression, number {}; save it with LZW, Deflate or none",
        compression));
  }
  std::uint16_t across = 1;
  std::uint16_t down = 1;
  if (photometric_ == PHOTOMETRIC_YCBCR && !converts_to_rgb_)
    TIFFGetFieldDefaulted(tiff.get(), TIFFTAG_YCBCRSUBSAMPLING, &across, &down);
  if (across * down != 1 || tiff.field<std::uint32_t>(TIFFTAG_IMAGEDEPTH, 1) > 1) {
    throw Error(
        "subsampled YCbCr and volume tiles are not supported; save it as pages of RGB or gray");
  }
  block_width_ = tiled_ ? tiff.field<std::uint32_t>(TIFFTAG_TILEWIDTH) : width_;
  block_height_ = tiled_ ? tiff.field<std::uint32_t>(TIFFTAG_TILELENGTH)
                         : std::min(tiff.field<std::uint32_t>(TIFFTAG_ROWSPERSTRIP), height_);
  blocks_ = tiled_ ? TIFFNumberOfTiles(tiff.get()) : TIFFNumberOfStrips(tiff.get());
  tiff.check(block_width_ > 0 && block_height_ > 0 && blocks_ > 0);
  row_bytes_ =
      (std::uint64_t{block_width_} * (planar_ ? 1 : contents_.channels.size()) * bits_ + 7) / 8;
  if (row_bytes_ > max_row_bytes / (tiled_ ? block_height_ : 1)) {
    throw Error(
        fmt::format("its header claims {} x {} pixels, and a row or tile may have 64 MiB at most; "
                    "it is probably damaged",
                    block_width_, block_height_));
  }
}

void TiffPage::decode(TiffHandle& tiff, std::uint32_t first, std::uint32_t end, Sink& sink) const {
  if (TIFFCurrentDirOffset(tiff.get()) != directory_)
    tiff.check(TIFFSetSubDirectory(tiff.get(), directory_) != 0);
  if (converts_to_rgb_) TIFFSetField(tiff.get(), TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
  std::vector<std::byte> buffer(tiled_ ? block_bytes() : row_bytes_);
  tiff.check((tiled_ ? TIFFTileSize64(tiff.get()) : TIFFScanlineSize64(tiff.get())) ==
             buffer.size());
  const std::uint64_t across = support::divide_up(width_, block_width_);
  const std::uint64_t in_plane = across * support::divide_up(height_, block_height_);
  for (std::uint32_t block = first; block < end; ++block) {
    const auto plane = static_cast<std::uint16_t>(block / in_plane);
    const auto top = static_cast<std::uint32_t>(block % in_plane / across * block_height_);
    const auto left = static_cast<std::uint32_t>(block % across * block_width_);
    if (tiled_) tiff.check(TIFFReadEncodedTile(tiff.get(), block, buffer.data(), -1) >= 0);
    // A strip may be the whole image, so it is decoded a row at a time.
    for (std::uint32_t row = 0; row < std::min(block_height_, height_ - top); ++row) {
      if (!tiled_) tiff.check(TIFFReadScanline(tiff.get(), buffer.data(), top + row, plane) >= 0);
      add_row(&buffer[tiled_ ? row * row_bytes_ : 0], std::min(block_width_, width_ - left), plane,
              sink);
    }
  }
}

void TiffPage::add_row(const std::byte* row, std::size_t pixels, std::size_t plane,
                       Sink& sink) const {
  std::vector<std::byte> widened;
  if (bits_ != 8 * size_of(contents_.data_type.type)) {
    widened = unpacked(row, pixels * (planar_ ? 1 : contents_.channels.size()), bits_,
                       contents_.data_type.type);
    row = widened.data();
  }
  if (planar_) {
    sink.add(plane, row, pixels, 1);
  } else {
    sink.add_pixels(row, pixels, contents_);
  }
}

}  // namespace cohist::io
