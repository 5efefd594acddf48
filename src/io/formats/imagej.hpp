// What ImageJ says of a TIFF file, in lines of "key=value" in its description.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "src/io/formats/tiff_layout.hpp"

namespace cohist::io {

/// It is 1 if the description is not ImageJ's, or lacks the key.
[[nodiscard]] std::uint64_t imagej_number(std::string_view description, std::string_view key);

/// Sets the frames, if the images are the channels of a hyperstack. The handle is at the first.
void arrange_as_imagej(const TiffHandle& tiff, std::string_view description,
                       std::span<const TiffImage> images, TiffLayout& layout);

}  // namespace cohist::io
