// Masks that cannot be decoded beside their image, and so are held whole.
#pragma once

#include <memory>
#include <string>

#include "src/io/formats/image_facts.hpp"

namespace cohist::io {

class TiffHandle;

/// The handle's present directory. Throws unless it fits the image.
[[nodiscard]] std::shared_ptr<const BitMask> read_mask(TiffHandle& tiff, const ImageFacts& image);

/// The first directory of that TIFF file.
[[nodiscard]] std::shared_ptr<const BitMask> read_mask_file(const std::string& path,
                                                            const ImageFacts& image);

}  // namespace cohist::io
