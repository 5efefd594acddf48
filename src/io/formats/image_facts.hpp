// What a file says of an image beside its pixels, in whichever format.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "src/io/source.hpp"

namespace cohist::io {

/// A bit for each pixel, row after row and from the low end of a byte. It is 0 for no data.
struct BitMask {
  /// Throws if a mask that large would pass the limit on memory.
  static std::size_t bytes_for(std::uint64_t pixels, std::size_t channels);

  std::vector<std::vector<std::uint8_t>> channels;  ///< one for all of the image's, or one for each
};

struct ImageFacts {
  struct Band {
    std::optional<Number> no_data{};
    Number scale = 1;
    Number offset = 0;
    std::string name{};
  };

  std::uint32_t width;
  std::uint32_t height;
  std::vector<Band> bands;
  std::vector<Number> no_data_colour{};  ///< a pixel has no data if it has all these values
  std::vector<std::shared_ptr<const BitMask>> masks{};
  std::optional<std::size_t> alpha{};
  bool is_geotiff = false;
  std::vector<Number> clear_colour{};   ///< it is transparent
  std::vector<Number> clear_indices{};  ///< these entries of the palette are transparent
  std::set<std::string> notes{};

  /// Gives the channels the bands' names, if each has one of its own.
  void name(std::vector<std::string>& channels) const;

  /// With a note on any scale or offset.
  void tell(Source& source) const;
};

}  // namespace cohist::io
