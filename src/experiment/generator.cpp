#include "src/experiment/generator.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <string>

#include "cohist/error.hpp"
#include "src/core/number_text.hpp"
#include "src/core/sample_values.hpp"
#include "src/experiment/photograph.hpp"
#include "src/experiment/random.hpp"
#include "support/slices.hpp"

namespace cohist::experiment {
namespace {

__extension__ using Wide = __int128;
__extension__ using UnsignedWide = unsigned __int128;

/// A place in the range, in units of 2^-64 of it.
using Place = std::uint64_t;

constexpr Place place_at(double fraction) {
  return static_cast<Place>(std::clamp(fraction, 0.0, 1 - 0x1p-53) * 0x1p64);
}

// Where constant data and the spike lie: on no edge that a round number of bins would make.
constexpr Place usual_place = place_at(0.4142);

class Generator {
 public:
  explicit Generator(const GeneratorSpec& spec)
      : spec_(spec),
        seed_(random_bits(spec.seed, 0)),
        floating_(core::is_floating(spec.data_type.type)),
        lo_(static_cast<double>(spec.lo)),
        hi_(static_cast<double>(spec.hi)),
        first_integer_(floating_ ? 0 : static_cast<std::uint64_t>(static_cast<Wide>(spec.lo))),
        integers_(floating_ ? 0 : static_cast<UnsignedWide>(spec.hi - spec.lo)),
        ranks_(floating_ ? 65536 : static_cast<double>(integers_)) {}

  [[nodiscard]] std::uint64_t bits(std::uint64_t index) const {
    const Place where = place(index);
    if (!floating_) return first_integer_ + static_cast<std::uint64_t>(where * integers_ >> 64);
    return core::nearest_bits(spec_.data_type.type, std::lerp(lo_, hi_, as_fraction(where)));
  }

 private:
  [[nodiscard]] Place place(std::uint64_t index) const {
    const std::uint64_t first = random_bits(seed_, index);
    switch (spec_.distribution) {
      case Distribution::uniform:
        return first;
      case Distribution::constant:
        return usual_place;
      case Distribution::normal: {  // Box and Muller's transform
        const double radius = std::sqrt(-2 * std::log(1 - as_fraction(first)));
        const double angle = 2 * std::numbers::pi * as_fraction(random_bits(~seed_, index));
        return place_at(0.5 + radius * std::cos(angle) / 8);
      }
      case Distribution::zipf:  // rank k comes with a chance in proportion to log(1 + 1/k)
        return place_at((std::floor(std::pow(ranks_ + 1, as_fraction(first))) - 0.5) / ranks_);
      case Distribution::spike:
        return random_bits(~seed_, index) % 10 == 0 ? first : usual_place;
      case Distribution::image:
        return place_at(photograph_pixel(seed_, index % spec_.width, index / spec_.width));
    }
    return first;
  }

  const GeneratorSpec& spec_;
  std::uint64_t seed_;
  bool floating_;
  double lo_;
  double hi_;
  std::uint64_t first_integer_;  // as two's complement
  UnsignedWide integers_;
  double ranks_;
};

bool holds(SampleType type, Number value) {
  if (core::is_floating(type)) {
    return std::isfinite(
        core::value_of(type, core::nearest_bits(type, static_cast<double>(value))));
  }
  return core::is_whole(value) &&
         core::value_of(type, static_cast<std::uint64_t>(static_cast<Wide>(value))) == value;
}

}  // namespace

Distribution parse_distribution(std::string_view name) {
  std::string known;
  for (std::size_t index = 0; index < distribution_names.size(); ++index) {
    if (distribution_names[index] == name) return static_cast<Distribution>(index);
    known.append(index == 0 ? "" : ", ").append(distribution_names[index]);
  }
  throw InvalidArgument("the distribution '" + std::string(name) + "' is not one of " + known);
}

NumberPair value_range(const AxisRule& asked, SampleType type, bool image) {
  constexpr int image_bits = 12;
  if (asked.range) return *asked.range;
  if (asked.bits) return {0, std::ldexp(1.0L, static_cast<int>(*asked.bits))};
  if (core::is_floating(type)) return {0, 1};
  const int bits = 8 * static_cast<int>(size_of(type));
  if (image && bits > image_bits) return {0, 1 << image_bits};
  const Number values = std::ldexp(1.0L, bits);
  return core::is_signed_integer(type) ? NumberPair{-values / 2, values / 2}
                                       : NumberPair{0, values};
}

void check_spec(const GeneratorSpec& spec) {
  const SampleType type = spec.data_type.type;
  const Number last = core::is_floating(type) ? spec.hi : spec.hi - 1;
  if (!holds(type, spec.lo) || !holds(type, last) || spec.lo >= spec.hi) {
    throw InvalidArgument("[" + core::exact_text(spec.lo) + ", " + core::exact_text(spec.hi) +
                          ") is not a range of " + std::string(name_of(type)) + " values");
  }
  if (spec.width == 0) throw InvalidArgument("an image's width must be at least 1");
}

void generate(const GeneratorSpec& spec, std::uint64_t first, std::uint64_t count,
              std::byte* samples) {
  check_spec(spec);
  const Generator generator(spec);
  const std::size_t size = size_of(spec.data_type.type);
  const bool big_endian = spec.data_type.byte_order == std::endian::big;
  support::for_each_slice(count, 1 << 16, [=, &generator](support::Range slice) {
    for (std::uint64_t index = slice.begin; index < slice.end; ++index) {
      std::uint64_t bits = generator.bits(first + index);
      for (std::size_t byte = 0; byte < size; ++byte, bits >>= 8) {
        samples[index * size + (big_endian ? size - 1 - byte : byte)] =
            static_cast<std::byte>(bits);
      }
    }
  });
}

}  // namespace cohist::experiment
