// Which directories of a TIFF file are images, and which channels they hold.
#pragma once

#include <cstddef>
#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "src/io/formats/tiff_handle.hpp"

namespace cohist::io {

inline constexpr std::uint64_t most_channels = 1 << 16;

struct TiffImage {
  std::uint64_t directory = 0;
  std::size_t number = 0;   ///< of its page in the file, from 0
  std::uint64_t mask = 0;   ///< the directory of its mask, if it has one
  std::uint64_t place = 0;  ///< above 0 in a stack behind that page
  std::size_t group = 0;    ///< which of the file's groups of channels it holds
};

/// The images that have the channels of one picture: one depth of a stack at one time.
using TiffFrame = std::vector<TiffImage>;

struct TiffLayout {
  std::vector<TiffFrame> frames;
  std::size_t groups =
      1;  ///< a page holds one group, which is a single channel or some such as RGB
  std::vector<std::string> names{};  ///< of the groups or the channels, if the file gives them
  std::set<std::string> notes{};

  /// Sets the frames, where each of the `channels` has `stride` pages in turn; or else a note.
  void deal(std::span<const TiffImage> images, std::uint64_t channels, std::uint64_t stride);
};

/// There is at least one frame. The handle is at the first directory, and ends at any.
[[nodiscard]] TiffLayout find_tiff_layout(TiffHandle& tiff, const std::string& path,
                                          std::uint64_t file_bytes);

}  // namespace cohist::io
