#include "src/io/pixel_order.hpp"

#include <algorithm>
#include <utility>

namespace cohist::io {

PixelOrder::PixelOrder(const Shape& shape) {
  if (shape.kind == Shape::Kind::pages) plane_pixels_ = shape.lengths[1] * shape.lengths[2];
  if (shape.kind != Shape::Kind::fortran_array) return;
  for (const std::uint64_t length : shape.lengths) {
    for (Dimension& faster : axes_) faster.stride *= length;
    if (length > 1) axes_.push_back({length, 1});
  }
}

void PixelOrder::find_places(const Spot& run, std::size_t count,
                             std::vector<std::uint64_t>& places) const {
  places.resize(count);
  for (std::size_t done = 0; done < count;) {
    std::uint64_t place = start_of(run) + done * run.step;
    std::uint64_t step = run.step;
    std::size_t end = count;
    if (!axes_.empty()) {  // to the end of the first axis; an array's runs have no gaps
      std::uint64_t rest = std::exchange(place, 0);
      step = axes_.front().stride;
      end = std::min(count, done + axes_.front().length - rest % axes_.front().length);
      for (const Dimension& axis : axes_) {
        place += rest % axis.length * axis.stride;
        rest /= axis.length;
      }
    }
    for (; done < end; ++done, place += step) places[done] = place;
  }
}

}  // namespace cohist::io
