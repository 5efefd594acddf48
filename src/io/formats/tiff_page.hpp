#pragma once

#include <cstdint>

#include "src/io/formats/tiff_handle.hpp"
#include "src/io/source.hpp"

namespace cohist::io {

/// One image of a TIFF file, as a grid of blocks: its strips or tiles, plane after plane.
class TiffPage {
 public:
  /// Of the handle's present directory. Throws if it cannot be counted.
  explicit TiffPage(TiffHandle& tiff);

  [[nodiscard]] const Contents& contents() const { return contents_; }
  [[nodiscard]] std::uint32_t blocks() const { return blocks_; }
  [[nodiscard]] std::uint64_t block_bytes() const { return row_bytes_ * block_height_; }

  /// One for each plane that is decoded at a time, since libtiff cannot take turns among them.
  [[nodiscard]] std::size_t handles_needed(const Sink& sink) const;

  /// Decodes the blocks from `first` up to `end`, with any handles on the file. Where planes are
  /// decoded together, the first plane's blocks stand for all.
  void decode(std::span<const std::unique_ptr<TiffHandle>> handles, std::uint32_t first,
              std::uint32_t end, Sink& sink) const;

 private:
  class Plane;

  struct Place {
    std::uint16_t plane;
    std::uint32_t top;
    std::uint32_t rows;
    std::uint32_t pixels;  ///< in a row
  };

  [[nodiscard]] std::uint32_t plane_blocks() const;
  [[nodiscard]] Place place_of(std::uint32_t block) const;
  void decode_together(std::span<const std::unique_ptr<TiffHandle>> handles, std::uint32_t first,
                       std::uint32_t end, Sink& sink) const;

  std::uint64_t directory_;
  std::uint32_t width_;
  std::uint32_t height_;
  std::uint16_t bits_;
  std::uint16_t photometric_;
  bool tiled_;
  bool planar_;
  bool converts_to_rgb_;
  Contents contents_;
  std::uint32_t block_width_ = 0;
  std::uint32_t block_height_ = 0;
  std::uint32_t blocks_ = 0;
  std::uint64_t row_bytes_ = 0;  // of a block
};

}  // namespace cohist::io
