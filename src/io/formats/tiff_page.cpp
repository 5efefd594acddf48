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

/// Goes through the rows of one plane's blocks.
class TiffPage::Plane {
 public:
  Plane(const TiffPage& page, TiffHandle& tiff)
      : page_(page), tiff_(tiff), buffer_(page.tiled_ ? page.block_bytes() : page.row_bytes_) {
    if (TIFFCurrentDirOffset(tiff.get()) != page.directory_)
      tiff.check(TIFFSetSubDirectory(tiff.get(), page.directory_) != 0);
    if (page.converts_to_rgb_) TIFFSetField(tiff.get(), TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
    tiff.check((page.tiled_ ? TIFFTileSize64(tiff.get()) : TIFFScanlineSize64(tiff.get())) ==
               buffer_.size());
  }

  /// Rows come in order. A strip may be the whole image, so it is decoded a row at a time.
  [[nodiscard]] const std::byte* row(std::uint32_t block, std::uint32_t row) {
    const Place place = page_.place_of(block);
    if (!page_.tiled_) {
      tiff_.check(TIFFReadScanline(tiff_.get(), buffer_.data(), place.top + row, place.plane) >= 0);
    } else if (row == 0) {
      tiff_.check(TIFFReadEncodedTile(tiff_.get(), block, buffer_.data(), -1) >= 0);
    }
    const std::byte* const stored = &buffer_[page_.tiled_ ? row * page_.row_bytes_ : 0];
    const Contents& contents = page_.contents_;
    if (page_.bits_ == 8 * size_of(contents.data_type.type)) return stored;
    widened_ = unpacked(stored, place.pixels * (page_.planar_ ? 1 : contents.channels.size()),
                        page_.bits_, contents.data_type.type);
    return widened_.data();
  }

 private:
  const TiffPage& page_;
  TiffHandle& tiff_;
  std::vector<std::byte> buffer_;
  std::vector<std::byte> widened_;
};

std::uint32_t TiffPage::plane_blocks() const {
  return support::divide_up(width_, block_width_) * support::divide_up(height_, block_height_);
}

TiffPage::Place TiffPage::place_of(std::uint32_t block) const {
  const std::uint32_t across = support::divide_up(width_, block_width_);
  const std::uint32_t top = block % plane_blocks() / across * block_height_;
  return {static_cast<std::uint16_t>(block / plane_blocks()), top,
          std::min(block_height_, height_ - top),
          std::min(block_width_, width_ - block % across * block_width_)};
}

std::size_t TiffPage::handles_needed(const Sink& sink) const {
  return planar_ ? std::max<std::size_t>(sink.joint_channels().size(), 1) : 1;
}

void TiffPage::decode(std::span<const std::unique_ptr<TiffHandle>> handles, std::uint32_t first,
                      std::uint32_t end, Sink& sink) const {
  if (handles.size() > 1)
    return decode_together(handles, first, std::min(end, plane_blocks()), sink);
  Plane plane(*this, *handles.front());
  for (std::uint32_t block = first; block < end; ++block) {
    const Place place = place_of(block);
    for (std::uint32_t row = 0; row < place.rows; ++row) {
      if (planar_) {
        sink.add(place.plane, plane.row(block, row), place.pixels, 1);
      } else {
        sink.add_pixels(plane.row(block, row), place.pixels, contents_);
      }
    }
  }
}

void TiffPage::decode_together(std::span<const std::unique_ptr<TiffHandle>> handles,
                               std::uint32_t first, std::uint32_t end, Sink& sink) const {
  std::vector<Plane> planes;
  for (const std::unique_ptr<TiffHandle>& handle : handles) planes.emplace_back(*this, *handle);
  for (std::uint32_t block = first; block < end; ++block) {
    const Place place = place_of(block);
    for (std::uint32_t row = 0; row < place.rows; ++row) {
      Strands records{{}, place.pixels};
      for (const std::size_t channel : sink.joint_channels()) {
        const std::uint32_t own = block + static_cast<std::uint32_t>(channel) * plane_blocks();
        records.columns.push_back(
            {planes[records.columns.size()].row(own, row), contents_.data_type});
      }
      sink.add_records(records);
    }
  }
}

}  // namespace cohist::io
