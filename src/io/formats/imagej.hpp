// What ImageJ says of a TIFF file, in lines of "key=value" in its description.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "src/io/formats/tiff_layout.hpp"

namespace cohist::io {

class ImageJ {
 public:
  /// The handle stays at the first image. A description that is not ImageJ's says nothing.
  ImageJ(const TiffHandle& tiff, std::string_view description);

  /// How many pages the stack would take.
  [[nodiscard]] std::uint64_t images() const { return images_; }

  /// Sets the frames, if the images are the channels of a hyperstack.
  void arrange(std::span<const TiffImage> images, TiffLayout& layout) const;

 private:
  [[nodiscard]] std::string_view word(std::string_view key) const;
  [[nodiscard]] std::uint64_t number(std::string_view key) const;
  [[nodiscard]] std::uint64_t channel_stride() const;

  const TiffHandle& tiff_;
  std::string_view description_;
  std::uint64_t channels_ = 1;  // that are pages
  std::uint64_t images_ = 1;
};

}  // namespace cohist::io
