// Stacks that lie behind one page, as ImageJ, MetaMorph and tifffile write them.
#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "src/io/formats/tiff_layout.hpp"

namespace cohist::io {

/// Where a directory's pixels lie, and what it says lies behind them.
struct TiffStorage {
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;    ///< 0 unless they are plain samples in one run
  std::uint64_t images = 1;   ///< in the stack that it says it begins
  bool has_no_pages = false;  ///< it says that the others have no directories
};

struct StoredImage {
  TiffImage image;
  TiffStorage storage;
};

/// Of the handle's present directory.
[[nodiscard]] TiffStorage storage_of(TiffHandle& tiff);

/// Sets the frames, if tifffile's description names an axis of channels that runs across pages.
void arrange_as_shaped(const TiffHandle& tiff, std::string_view description,
                       std::span<const TiffImage> images, TiffLayout& layout);

/// The images, with those that lie behind them. A description is believed only if its stack has
/// room before the next of the `bounds`, since programs copy it to the single frames they save.
[[nodiscard]] std::vector<TiffImage> with_stacks(std::span<const StoredImage> pages,
                                                 const std::set<std::uint64_t>& bounds,
                                                 std::uint64_t file_bytes,
                                                 std::set<std::string>& notes);

}  // namespace cohist::io
