// Which directories of a TIFF file are images, and which are their masks and overviews.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "src/io/formats/tiff_layout.hpp"

namespace cohist::io {

/// There is at least one. A directory that is left out, though no tag says that it is a mask or an
/// overview, gets a note. The handle is at the first directory, and ends at any.
[[nodiscard]] std::vector<TiffImage> find_images(TiffHandle& tiff, std::uint64_t file_bytes,
                                                 std::set<std::string>& notes);

/// Such as "pages 2, 3", from numbers that begin at 0.
[[nodiscard]] std::string pages_text(const std::set<std::size_t>& numbers);

}  // namespace cohist::io
