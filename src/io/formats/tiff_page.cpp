#include "src/io/formats/tiff_page.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "cohist/error.hpp"
#include "src/core/sample_values.hpp"
#include "support/portable.hpp"

namespace cohist::io {
namespace {

// libtiff knows nothing of a stack behind one page. We read at most about so much of it at a time.
constexpr std::uint64_t stack_read_bytes = 1 << 20;

// libtiff uses the faster libdeflate only for a strip that is decoded whole.
constexpr std::uint64_t most_inflated_strip_bytes = 4 << 20;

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

std::optional<std::size_t> alpha_of(const TiffHandle& tiff) {
  std::uint16_t extras = 0;
  const std::uint16_t* kinds = nullptr;
  TIFFGetField(tiff.get(), TIFFTAG_EXTRASAMPLES, &extras, &kinds);
  const std::size_t samples = tiff.field<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL, 1);
  for (std::size_t extra = 0; extra < extras && extras < samples; ++extra) {
    if (kinds[extra] != EXTRASAMPLE_UNSPECIFIED) return samples - extras + extra;
  }
  return std::nullopt;
}

std::vector<std::string> names_of(TiffHandle& tiff, std::uint16_t photometric) {
  std::size_t colours = photometric <= PHOTOMETRIC_MINISBLACK ? 1 : 0;
  if (photometric == PHOTOMETRIC_RGB) colours = 3;
  if (photometric == PHOTOMETRIC_SEPARATED) colours = 4;
  return channel_names(colours, tiff.field<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL, 1),
                       alpha_of(tiff) == colours);
}

/// Samples of odd widths are packed from the top bit down, except that libtiff puts 24-bit ones in
/// the machine's order, unless GDAL wrote them. Gives them little-endian, in `size` bytes each.
std::vector<std::byte> unpacked(const std::byte* row, std::size_t count, unsigned bits,
                                SampleType type, bool is_gdals) {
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
    if (bits == 24 && !is_gdals) value = __builtin_bswap64(value) >> 40;
    value = (value ^ sign) - sign;
    std::memcpy(&samples[index * size], &value, size);
  }
  return samples;
}

void swap_bytes(std::span<std::byte> samples, SampleType type) {
  core::with_bits_of(type, [samples]<class Bits>(Bits) {
    const std::span own = samples;
    for (std::size_t index = 0; index < own.size() / sizeof(Bits); ++index) {
      const Bits bits = kernels::byte_swapped(kernels::load<Bits>(own.data(), index));
      std::memcpy(&own[index * sizeof bits], &bits, sizeof bits);
    }
  });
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
      is_gdals_(tiff.is_geotiff() || !tiff.text(gdal_no_data_tag).empty() ||
                !tiff.text(gdal_metadata_tag).empty()),
      alpha_(alpha_of(tiff)),
      contents_{
          {type_of(tiff.field<std::uint16_t>(TIFFTAG_SAMPLEFORMAT), bits_), std::endian::native},
          names_of(tiff, converts_to_rgb_ ? PHOTOMETRIC_RGB : photometric_)} {
  if (photometric_ == PHOTOMETRIC_PALETTE) contents_.fields.front().label = "palette index";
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
  tiff.check(block_width_ > 0 && block_height_ > 0 &&
             (tiled_ ? TIFFNumberOfTiles(tiff.get()) : TIFFNumberOfStrips(tiff.get())) > 0);
  row_bytes_ = (std::uint64_t{block_width_} * plane_channels() * bits_ + 7) / 8;
  if (row_bytes_ > max_row_bytes / (tiled_ ? block_height_ : 1)) {
    throw Error(
        fmt::format("its header claims {} x {} pixels, and a row or tile may have 64 MiB at most; "
                    "it is probably damaged",
                    block_width_, block_height_));
  }
  const bool is_deflated =
      compression == COMPRESSION_ADOBE_DEFLATE || compression == COMPRESSION_DEFLATE;
  decodes_blocks_whole_ = tiled_ || (is_deflated && block_bytes() <= most_inflated_strip_bytes);
}

TiffPage TiffPage::in_stack(TiffHandle& tiff, std::uint64_t place) const {
  TiffPage page = *this;
  page.stack_offset_ = TIFFGetStrileOffset(tiff.get(), 0) + place * planes() * height_ * row_bytes_;
  return page;
}

std::uint32_t TiffPage::blocks() const {
  return support::divide_up(width_, block_width_) * support::divide_up(height_, block_height_);
}

bool TiffPage::has_grid_of(const TiffPage& other) const {
  return width_ == other.width_ && height_ == other.height_ && block_width_ == other.block_width_ &&
         block_height_ == other.block_height_;
}

std::uint64_t TiffPage::stored_bytes(TiffHandle& tiff, std::size_t plane,
                                     std::uint32_t block) const {
  if (stack_offset_) return place_of(block).rows * row_bytes_;
  tiff.turn_to(directory_);
  return TIFFGetStrileByteCount(tiff.get(), strile(plane, block));
}

TiffPage::Place TiffPage::place_of(std::uint32_t block) const {
  const std::uint32_t across = support::divide_up(width_, block_width_);
  const std::uint32_t top = block / across * block_height_;
  const std::uint32_t left = block % across * block_width_;
  return {top, left, std::min(block_height_, height_ - top), std::min(block_width_, width_ - left)};
}

TiffPage::Rows::Rows(const TiffPage& page, std::size_t plane, std::uint64_t blank, TiffHandle& tiff)
    : page_(page),
      plane_(plane),
      blank_(blank),
      tiff_(tiff),
      buffer_(page.decodes_blocks_whole_ ? page.block_bytes() : page.row_bytes_) {
  if (page.stack_offset_) {
    buffer_.resize(page.row_bytes_ * std::clamp<std::uint64_t>(stack_read_bytes / page.row_bytes_,
                                                               1, page.block_height_));
    return;
  }
  tiff.turn_to(page.directory_);
  if (page.converts_to_rgb_) TIFFSetField(tiff.get(), TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
  tiff.check((page.tiled_ ? TIFFTileSize64(tiff.get()) : TIFFScanlineSize64(tiff.get())) ==
             (page.tiled_ ? page.block_bytes() : page.row_bytes_));
}

const std::byte* TiffPage::Rows::row(std::uint32_t block, std::uint32_t row) {
  const SampleType type = page_.contents_.data_type.type;
  const std::size_t samples = page_.place_of(block).pixels * page_.plane_channels();
  if (row == 0 && !page_.stack_offset_) {
    int failed = 0;
    is_blank_ =
        TIFFGetStrileByteCountWithErr(tiff_.get(), page_.strile(plane_, block), &failed) == 0 &&
        TIFFGetStrileOffsetWithErr(tiff_.get(), page_.strile(plane_, block), &failed) == 0 &&
        failed == 0;
    widened_.resize(is_blank_ ? samples * size_of(type) : 0);
    for (std::size_t at = 0; at < widened_.size(); at += size_of(type))
      std::memcpy(&widened_[at], &blank_, size_of(type));
  }
  if (is_blank_) return widened_.data();
  const std::byte* const stored = stored_row(block, row);
  if (page_.bits_ == 8 * size_of(type)) return stored;
  widened_ = unpacked(stored, samples, page_.bits_, type, page_.is_gdals_);
  return widened_.data();
}

const std::byte* TiffPage::Rows::stored_row(std::uint32_t block, std::uint32_t row) {
  const Place place = page_.place_of(block);
  const std::uint64_t row_bytes = page_.row_bytes_;
  if (!page_.decodes_blocks_whole_ && !page_.stack_offset_) {
    tiff_.check(TIFFReadScanline(tiff_.get(), buffer_.data(), place.top + row,
                                 static_cast<std::uint16_t>(plane_)) >= 0);
    return buffer_.data();
  }
  const std::uint64_t held_rows = buffer_.size() / row_bytes;
  if (page_.stack_offset_ && row % held_rows == 0) {
    const std::span part =
        std::span(buffer_).first(std::min<std::uint64_t>(held_rows, place.rows - row) * row_bytes);
    tiff_.read_at(*page_.stack_offset_ + (plane_ * page_.height_ + place.top + row) * row_bytes,
                  part);
    if (TIFFIsByteSwapped(tiff_.get()) != 0) swap_bytes(part, page_.contents_.data_type.type);
  } else if (row == 0) {
    const auto decode = page_.tiled_ ? TIFFReadEncodedTile : TIFFReadEncodedStrip;
    tiff_.check(decode(tiff_.get(), page_.strile(plane_, block), buffer_.data(), -1) >= 0);
  }
  return &buffer_[row % held_rows * row_bytes];
}

}  // namespace cohist::io
