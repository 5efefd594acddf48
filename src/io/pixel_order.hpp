#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "src/io/source.hpp"

namespace cohist::io {

/// Turns a file's own order of pixels into C order, in which the last index runs fastest.
class PixelOrder {
 public:
  explicit PixelOrder(const Shape& shape);

  /// Whether the run's pixels follow one another in C order, from start_of() on.
  [[nodiscard]] bool is_plain(const Spot& run) const { return axes_.empty() && run.step == 1; }
  [[nodiscard]] std::uint64_t start_of(const Spot& run) const {
    return run.plane * plane_pixels_ + run.first;
  }

  /// Of the run's first `count` pixels.
  void find_places(const Spot& run, std::size_t count, std::vector<std::uint64_t>& places) const;

 private:
  struct Dimension {
    std::uint64_t length;
    std::uint64_t stride;  // in C order
  };

  std::uint64_t plane_pixels_ = 0;
  std::vector<Dimension> axes_;  // only for Fortran's order
};

}  // namespace cohist::io
