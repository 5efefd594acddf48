#include "src/experiment/photograph.hpp"

#include <cmath>

#include "src/experiment/random.hpp"

namespace cohist::experiment {
namespace {

/// From -1 to 1.
double noise(std::uint64_t seed, std::uint64_t x, std::uint64_t y) {
  return 2 * as_fraction(random_bits(seed, y << 32 ^ x)) - 1;
}

/// Noise on a grid of 2^octave pixels, blended between the grid's points.
double smooth_noise(std::uint64_t seed, unsigned octave, std::uint64_t x, std::uint64_t y) {
  const std::uint64_t layer = random_bits(seed, octave);
  const auto weight = [octave](std::uint64_t position) {
    const double part =
        static_cast<int>(position % (1U << octave)) / static_cast<double>(1U << octave);
    return part * part * (3 - 2 * part);
  };
  const auto along_row = [&](std::uint64_t row) {
    const double left = noise(layer, x >> octave, row);
    return left + weight(x) * (noise(layer, (x >> octave) + 1, row) - left);
  };
  const double upper = along_row(y >> octave);
  return upper + weight(y) * (along_row((y >> octave) + 1) - upper);
}

}  // namespace

double photograph_pixel(std::uint64_t seed, std::uint64_t x, std::uint64_t y) {
  double log_brightness = 0;
  for (unsigned octave = 1; octave <= 7; ++octave) {
    log_brightness += 0.4 * smooth_noise(seed, octave, x, y);
  }
  const double outline = smooth_noise(~seed, 7, x, y) + 0.25 * smooth_noise(~seed, 4, x, y);
  log_brightness += outline > 0.15 ? 0.6 : -0.4;

  double brightness = 1 + log_brightness / 32;  // raised to the 32nd power, this is close to exp()
  for (int squaring = 0; squaring < 5; ++squaring) brightness *= brightness;
  brightness *= 0.15;
  return brightness + 0.01 * std::sqrt(brightness) * noise(seed, x, y);
}

}  // namespace cohist::experiment
