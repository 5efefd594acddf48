// From a sample's bits to its cell in a table of counters, the same on the CPU and the GPU.
//
// The host turns the edges into thresholds: for each edge, the first key at or past it. A sample's
// slot is the number of thresholds at or below its key: 0 is underflow, 1 to n are the bins, n + 1
// is overflow, and n + 2 is kept for NaN. Cells are slots unless the host has a map between them.
//
// Every binner has cell(), which is exact. Some also have guess(), which is cheaper and says when
// it may be wrong. The host checks each binner against all thresholds before using it.
#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>
#include <variant>

#include "cohist/samples.hpp"
#include "kernels/keys.hpp"
#include "support/portable.hpp"

namespace cohist::kernels {

using Cell = std::uint32_t;
inline constexpr Cell no_cell = ~Cell{0};

/// A guessed cell, and how near the sample is to a boundary. A group of guesses is right unless
/// is_doubtful() holds for the greatest of their risks.
template <class Risk>
struct Guess {
  Cell cell;
  Risk risk;
};

template <class Binner>
concept Guessing = requires {
  typename Binner::Risk;
};

/// A cell for each bit pattern of an 8- or 16-bit type, which serves any axis.
template <class Unsigned>
struct RawBinner {
  using Bits = Unsigned;

  [[nodiscard]] COHIST_PORTABLE Cell cell(Bits bits) const { return bits; }
};

/// A 16-bit type's cell from a table, for when there must be no more cells than slots.
struct LookupBinner {
  using Bits = std::uint16_t;

  const Cell* guide;

  [[nodiscard]] COHIST_PORTABLE Cell cell(Bits bits) const { return guide[bits]; }
};

/// Integers, in cells whose width is a power of two.
template <class Unsigned>
struct ShiftBinner {
  using Bits = Unsigned;
  using Risk = Unsigned;

  Bits flip;        ///< as in Keys
  Bits first;       ///< the first key in cell 1
  Bits last;        ///< the last key that is no overflow
  Bits max_offset;  ///< of a key from `first`; keys from there to `last` stay in the last cell
  std::uint32_t shift;

  [[nodiscard]] COHIST_PORTABLE Guess<Risk> guess(Bits bits) const {
    const auto offset = static_cast<Bits>(bits - (first ^ flip));
    return {static_cast<Cell>(offset >> shift) + 1, offset};
  }
  [[nodiscard]] COHIST_PORTABLE bool is_doubtful(Risk risk) const { return risk > max_offset; }

  [[nodiscard]] COHIST_PORTABLE Cell cell(Bits bits) const {
    const auto key = static_cast<Bits>(bits ^ flip);
    const Bits offset = support::lesser(static_cast<Bits>(key - first), max_offset);
    const Cell inside = static_cast<Cell>(offset >> shift) + (key > last ? 2 : 1);
    return key < first ? 0 : inside;
  }
};

/// A float's position on the axis in slots, in fixed point. A subtraction followed by a product
/// cannot be fused, so every compiler and processor gets the same position.
template <class Real>
struct FloatRuler {
  using Bits = std::conditional_t<sizeof(Real) == 4, std::uint32_t, std::uint64_t>;

  Real origin;
  Real scale;
  Real underflow;  ///< the middles of the three slots outside the bins
  Real overflow;
  Real nan;

  [[nodiscard]] COHIST_PORTABLE std::uint32_t position(Bits bits) const {
    Real value;
    memcpy(&value, &bits, sizeof value);
    const Real exact = (value - origin) * scale;
    const Real inside = support::lesser(support::greater(exact, underflow), overflow);
    return static_cast<std::uint32_t>(static_cast<std::int32_t>(std::isnan(value) ? nan : inside));
  }
};

/// An integer's position on the axis in slots, in fixed point.
template <class Unsigned>
struct IntegerRuler {
  using Bits = Unsigned;

  Bits flip;
  Bits first;  ///< the first and the last key inside the bins
  Bits last;
  std::uint32_t headroom;  ///< leading zeros of last - first
  std::uint32_t scale;     ///< in units of 2^-32
  std::uint32_t start;     ///< the position of `first`
  std::uint32_t end;       ///< the last position inside the bins
  std::uint32_t underflow;
  std::uint32_t overflow;

  [[nodiscard]] COHIST_PORTABLE std::uint32_t position(Bits bits) const {
    const Bits key = bits ^ flip;
    const auto top = static_cast<std::uint32_t>((key - first) << headroom >> (8 * sizeof key - 32));
    const auto offset = static_cast<std::uint32_t>(std::uint64_t{top} * scale >> 32);
    const std::uint32_t upper = key > last ? overflow : support::lesser(start + offset, end);
    return key < first ? underflow : upper;
  }
};

/// Evenly spaced edges. A ruler, one of the two types above, maps a sample to its position. It is
/// monotonic, so the host can measure the band around the slot boundaries outside which it is never
/// wrong. Only samples in that band look at a threshold.
template <class Ruler>
struct ScaleBinner {
  using Bits = typename Ruler::Bits;
  using Risk = std::uint32_t;

  Ruler ruler;
  std::uint32_t fraction_bits;
  std::uint32_t band_below;  ///< how far the band reaches below a boundary
  std::uint32_t band;        ///< its whole width
  Keys<Bits> keys;
  const Bits* thresholds;

  [[nodiscard]] COHIST_PORTABLE Guess<Risk> guess(Bits bits) const {
    const std::uint32_t position = ruler.position(bits) + band_below;
    return {position >> fraction_bits, ~position & fraction_mask()};
  }
  [[nodiscard]] COHIST_PORTABLE bool is_doubtful(Risk risk) const {
    return risk > fraction_mask() - band;
  }
  [[nodiscard]] COHIST_PORTABLE std::uint32_t fraction_mask() const {
    return (1U << fraction_bits) - 1;
  }

  [[nodiscard]] COHIST_PORTABLE Cell cell(Bits bits) const {
    const Guess<Risk> near = guess(bits);
    const bool doubtful = is_doubtful(near.risk);
    const Bits threshold = thresholds[doubtful ? near.cell - 1 : 0];
    return near.cell - (Cell{doubtful} & Cell{keys.key(bits) < threshold});
  }
};

/// Evenly spaced edges for 16-bit floats, which are binned as the floats that they equal.
struct ShortFloatBinner : ScaleBinner<FloatRuler<float>> {
  using Wide = ScaleBinner<FloatRuler<float>>;
  using Bits = std::uint16_t;

  SampleType type;

  [[nodiscard]] COHIST_PORTABLE std::uint32_t widened(Bits bits) const {
    return type == SampleType::bf16 ? std::uint32_t{bits} << 16
                                    : same_bits<std::uint32_t>(float_of_half(bits));
  }
  [[nodiscard]] COHIST_PORTABLE Guess<Risk> guess(Bits bits) const {
    return Wide::guess(widened(bits));
  }
  [[nodiscard]] COHIST_PORTABLE Cell cell(Bits bits) const { return Wide::cell(widened(bits)); }
};

/// Any edges. A guide with evenly spaced entries leaves a binary search of a step or a few.
template <class Unsigned>
struct SearchBinner {
  using Bits = Unsigned;
  using Real = std::conditional_t<sizeof(Bits) == 4, float, double>;

  Keys<Bits> keys;
  Cell nan_cell;

  /// Entries are spaced by value, or by key, which for floats is close to a logarithm.
  bool by_value = false;
  FloatRuler<Real> ruler{};
  Bits first = 0;  ///< the first and the last threshold
  Bits last = 0;
  std::uint32_t key_shift = 0;

  const Cell* guide = nullptr;  ///< for each entry, the thresholds under the entries before it
  const Bits* thresholds = nullptr;
  Cell threshold_count = 0;
  Cell first_step = 1;  ///< a power of two

  [[nodiscard]] COHIST_PORTABLE std::uint32_t entry(Bits bits) const {
    if (by_value) return ruler.position(bits);
    const Bits inside = support::lesser(support::greater(keys.key(bits), first), last);
    return static_cast<std::uint32_t>((inside - first) >> key_shift);
  }

  [[nodiscard]] COHIST_PORTABLE Cell cell(Bits bits) const {
    const Bits key = keys.key(bits);
    Cell slot = guide[entry(bits)];
    for (Cell step = first_step; step > 1; step /= 2) slot = advance(slot, step, key);
    slot = advance(slot, 1, key);
    return keys.is_number(key) ? slot : nan_cell;
  }

  /// Written without a branch, because a branch here could not be predicted.
  [[nodiscard]] COHIST_PORTABLE Cell advance(Cell slot, Cell step, Bits key) const {
    const Cell probe = support::lesser(slot + step, threshold_count);
    return slot + ((probe - slot) & (0U - Cell{thresholds[probe - 1] <= key}));
  }
};

/// Floats, in cells that are cut from the leading bits of their value as a double. The cells are in
/// the order of the values, and the last is for NaN.
template <class Real>
struct LeadingBitsBinner {
  using Bits = typename FloatRuler<Real>::Bits;

  std::int64_t least;  ///< the bits of a double below which the type has no size but 0
  std::uint32_t shift;
  Cell zero_cell;

  [[nodiscard]] COHIST_PORTABLE Cell cell(Bits bits) const {
    Real value;
    memcpy(&value, &bits, sizeof value);
    const double wide = support::lesser<double>(std::abs(value), beyond);
    std::int64_t size = 0;
    memcpy(&size, &wide, sizeof size);
    size = support::greater<std::int64_t>(size - least, 0);
    // A negative value on an edge belongs to the cell above, which shifting the negated size gives.
    const std::int64_t place = value < 0 ? -size - (wide == beyond ? 1 : 0) : size;
    return std::isnan(value) ? 2 * zero_cell : zero_cell + static_cast<Cell>(place >> shift);
  }

  /// What stands for infinity: the first power of two that the type lacks.
  static constexpr double beyond = sizeof(Real) == 4 ? 0x1p128 : HUGE_VAL;
};

using AnyBinner =
    std::variant<RawBinner<std::uint8_t>, RawBinner<std::uint16_t>, LookupBinner,
                 ShiftBinner<std::uint16_t>, ShiftBinner<std::uint32_t>, ShiftBinner<std::uint64_t>,
                 ScaleBinner<FloatRuler<float>>, ScaleBinner<FloatRuler<double>>,
                 ScaleBinner<IntegerRuler<std::uint32_t>>, ScaleBinner<IntegerRuler<std::uint64_t>>,
                 SearchBinner<std::uint32_t>, SearchBinner<std::uint64_t>, LeadingBitsBinner<float>,
                 LeadingBitsBinner<double>, ShortFloatBinner>;

/// What a kernel is to do with each sample.
struct Counting {
  AnyBinner binner;
  Cell cells = 0;
  std::uint32_t sample_bytes = 1;
  bool swap_bytes = false;
  Cell thresholds = 0;  ///< that the binner points to
};

}  // namespace cohist::kernels
