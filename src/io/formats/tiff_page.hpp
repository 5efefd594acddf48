#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "src/io/formats/tiff_handle.hpp"
#include "src/io/source.hpp"

namespace cohist::io {

/// One image of a TIFF file, as a grid of blocks: its strips or tiles. A plane has a grid of its
/// own, and holds either all the page's channels or one of them.
class TiffPage {
 public:
  /// Of the handle's present directory. Throws if it cannot be counted.
  explicit TiffPage(TiffHandle& tiff);

  /// The image so many places further on, in a stack that lies uncompressed behind this page.
  [[nodiscard]] TiffPage in_stack(TiffHandle& tiff, std::uint64_t place) const;

  [[nodiscard]] const Contents& contents() const { return contents_; }
  [[nodiscard]] std::uint32_t width() const { return width_; }
  [[nodiscard]] std::uint32_t height() const { return height_; }
  [[nodiscard]] std::optional<std::size_t> alpha() const { return alpha_; }

  /// GDAL stores 24-bit samples against the file's byte order, and need leave no sign of itself.
  [[nodiscard]] bool has_doubtful_order() const { return bits_ == 24 && !is_gdals_; }

  [[nodiscard]] std::size_t planes() const { return planar_ ? contents_.channels.size() : 1; }
  [[nodiscard]] std::size_t plane_channels() const { return contents_.channels.size() / planes(); }
  [[nodiscard]] std::uint32_t blocks() const;  ///< in a plane
  [[nodiscard]] std::uint64_t block_bytes() const { return row_bytes_ * block_height_; }
  [[nodiscard]] bool has_grid_of(const TiffPage& other) const;

  [[nodiscard]] std::uint64_t stored_bytes(TiffHandle& tiff, std::size_t plane,
                                           std::uint32_t block) const;

  struct Place {
    std::uint32_t top;
    std::uint32_t left;
    std::uint32_t rows;
    std::uint32_t pixels;  ///< in a row
  };
  [[nodiscard]] Place place_of(std::uint32_t block) const;

  /// Where one of a block's rows begins in the image, counted row after row.
  [[nodiscard]] std::uint64_t pixel_at(const Place& place, std::uint32_t row) const {
    return (std::uint64_t{place.top} + row) * width_ + place.left;
  }

  class Rows;

 private:
  [[nodiscard]] std::uint32_t strile(std::size_t plane, std::uint32_t block) const {
    return static_cast<std::uint32_t>(plane) * blocks() + block;
  }

  std::uint64_t directory_;
  std::uint32_t width_;
  std::uint32_t height_;
  std::uint16_t bits_;
  std::uint16_t photometric_;
  bool tiled_;
  bool planar_;
  bool converts_to_rgb_;
  bool is_gdals_;
  std::optional<std::size_t> alpha_;
  Contents contents_;
  std::uint32_t block_width_ = 0;
  std::uint32_t block_height_ = 0;
  std::uint64_t row_bytes_ = 0;  // of a block
  bool decodes_blocks_whole_ = false;
  std::optional<std::uint64_t> stack_offset_;
};

/// Decodes one plane. It needs the handle to itself, since libtiff cannot take turns among planes.
class TiffPage::Rows {
 public:
  /// A block that was never written holds the bits `blank` in each sample.
  Rows(const TiffPage& page, std::size_t plane, std::uint64_t blank, TiffHandle& tiff);

  /// Rows come in order. A strip may be the whole image, so most are decoded a row at a time.
  [[nodiscard]] const std::byte* row(std::uint32_t block, std::uint32_t row);

 private:
  [[nodiscard]] const std::byte* stored_row(std::uint32_t block, std::uint32_t row);

  const TiffPage& page_;
  std::size_t plane_;
  std::uint64_t blank_;
  TiffHandle& tiff_;
  bool is_blank_ = false;  // the present block
  std::vector<std::byte> buffer_;
  std::vector<std::byte> widened_;
};

}  // namespace cohist::io
