#pragma once

#include <cstdint>

namespace cohist::experiment {

/// A pixel, from 0 to about 1, of an endless scene with the statistics of a linear photograph:
/// equal contrast at every scale, some sharp outlines, a long bright tail, and sensor noise.
/// It uses only exactly rounded arithmetic, so it is the same on every machine.
[[nodiscard]] double photograph_pixel(std::uint64_t seed, std::uint64_t x, std::uint64_t y);

}  // namespace cohist::experiment
