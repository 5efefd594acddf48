// What the XML in an OME-TIFF file's description says of its pages.
#pragma once

#include <span>
#include <string_view>

#include "src/io/formats/tiff_layout.hpp"

namespace cohist::io {

/// Sets the frames, if the description is OME's and the pages hold different channels. Each page
/// has so many `samples` to a pixel. The `path` tells which file of a set this is.
void arrange_as_ome(std::string_view description, const std::string& path, std::size_t samples,
                    std::span<const TiffImage> images, TiffLayout& layout);

}  // namespace cohist::io
