// Which planes the runs of an exact sum take: see kernels/terms.hpp. A bad choice costs a further
// run, and never changes a result.
#pragma once

#include <bitset>
#include <span>

#include "kernels/record_layout.hpp"

namespace cohist::engine {

/// Fields of doubles. They are those of ordinary numbers, until something is known.
struct Exponents {
  std::uint32_t least = 1023 - 24;
  std::uint32_t greatest = 1023 + 4;
};

/// Those to expect of the floats that are summed, from a few of them in host memory.
[[nodiscard]] Exponents sample_exponents(const kernels::RecordLayout& records);

/// Those that a GPU has flagged, or `usual` if there are none.
[[nodiscard]] Exponents flagged_exponents(std::span<const std::uint64_t> flags, Exponents usual);

class Windows {
 public:
  /// Gives the records their first window. Throws InvalidArgument if they are too many for a run.
  Windows(kernels::RecordLayout& records, Exponents expected, bool is_guess);

  /// Takes the flags of a run, and gives the records the next window. False if none is needed.
  [[nodiscard]] bool advance(std::span<const std::uint64_t> flags);

 private:
  kernels::Window& window_;
  std::uint32_t most_planes_;
  std::bitset<kernels::Window::special_plane + 1> done_;
};

}  // namespace cohist::engine
