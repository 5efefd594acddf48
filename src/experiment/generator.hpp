// Seeded test data. Each sample depends only on the spec and its own index.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "cohist/axis.hpp"
#include "src/experiment/axis_rule.hpp"
#include "src/io/data_type.hpp"

namespace cohist::experiment {

enum class Distribution : std::uint8_t { uniform, constant, normal, zipf, spike, image };

inline constexpr std::array<std::string_view, 6> distribution_names{"uniform", "constant", "normal",
                                                                    "zipf",    "spike",    "image"};

[[nodiscard]] inline std::string_view name_of(Distribution distribution) {
  return distribution_names[static_cast<std::size_t>(distribution)];
}

/// Throws InvalidArgument.
[[nodiscard]] Distribution parse_distribution(std::string_view name);

struct GeneratorSpec {
  Distribution distribution = Distribution::uniform;
  io::DataType data_type{};
  Number lo = 0;  ///< values are from lo up to hi, which only a rounded float can reach
  Number hi = 256;
  std::uint64_t seed = 1;
  std::uint64_t width = 1536;  ///< of an image
};

/// The range or the bits that were asked for; else all of an integer type, 12 bits for an image,
/// and [0, 1) for floats.
[[nodiscard]] NumberPair value_range(const AxisRule& asked, SampleType type, bool image);

/// Throws InvalidArgument if the type cannot hold the range.
void check_spec(const GeneratorSpec& spec);

/// Writes samples `first` to `first + count - 1`, on all cores.
void generate(const GeneratorSpec& spec, std::uint64_t first, std::uint64_t count,
              std::byte* samples);

}  // namespace cohist::experiment
