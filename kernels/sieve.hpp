// From a value to its place in the order of all values, the same on the CPU and the GPU.
//
// A bracket is a range of keys that holds a wanted rank. One pass cuts each bracket into buckets,
// and the bucket with the rank is the next pass's bracket. The brackets of one pass are its sieve.
#pragma once

#include <array>
#include <cstdint>

#include "kernels/binners.hpp"
#include "kernels/labels.hpp"
#include "kernels/sums.hpp"

namespace cohist::kernels {

/// Keys for a type of any width, turned so that the least number is 0 and all NaNs come last.
struct SortKeys {
  template <class Bits>
  [[nodiscard]] static SortKeys of(const Keys<Bits>& keys) {
    return {keys.flip, keys.negative_flip, keys.lowest, keys.all_bits,
            static_cast<Bits>(keys.highest - keys.lowest)};
  }

  template <class Bits>
  [[nodiscard]] COHIST_PORTABLE Bits key(Bits bits) const {
    const Keys<Bits> own{static_cast<Bits>(flip), static_cast<Bits>(negative_flip)};
    return static_cast<Bits>(own.key(bits) - static_cast<Bits>(lowest));
  }

  /// Bits may be wider than the values.
  template <class Bits>
  [[nodiscard]] COHIST_PORTABLE Bits bits(Bits key) const {
    const auto unturned =
        static_cast<Bits>((key + static_cast<Bits>(lowest)) & static_cast<Bits>(last_key));
    const bool is_negative = unturned <= static_cast<Bits>(last_key / 2);
    return static_cast<Bits>(unturned ^ static_cast<Bits>(flip) ^
                             (is_negative ? static_cast<Bits>(negative_flip) : 0));
  }

  std::uint64_t flip = 0;
  std::uint64_t negative_flip = 0;
  std::uint64_t lowest = 0;
  std::uint64_t last_key = 0;
  std::uint64_t last_number = 0;  ///< the keys after it are NaNs
};

struct Bracket {
  std::uint64_t first = 0;
  std::uint64_t last = 0;
  Cell first_cell = 0;
  Cell cells = 0;  ///< 0 makes it a mere mark at `first`, which only FewBrackets may have
  std::uint32_t shift = 0;

  [[nodiscard]] COHIST_PORTABLE Cell cell(std::uint64_t key) const {
    const std::uint64_t offset = key - first;
    const Cell outside = offset > last - first ? 1 : 0;  // a branch here could not be predicted
    return (first_cell + static_cast<Cell>(offset >> shift)) | (0 - outside);
  }
};

/// In place of buckets, the values of some neighbouring cells may be gathered, each cell's in a
/// run.
struct Runs {
  [[nodiscard]] COHIST_PORTABLE Cell run_of(Cell cell) const {
    const Cell run = cell - first_cell;
    return run < count && starts[run] < starts[run + 1] ? run : no_cell;
  }

  /// On a GPU, few counters lie a cache line apart, so that their atomics do not queue up together.
  [[nodiscard]] COHIST_PORTABLE Cell filled_step() const { return count <= 8192 ? 32 : 1; }

  std::byte* values = nullptr;   ///< in native byte order
  std::byte* weights = nullptr;  ///< likewise, if the values have any
  const Cell* starts =
      nullptr;             ///< and the end of the last; what a run has no room for is left out
  Cell* filled = nullptr;  ///< zeros at first
  Cell first_cell = 0;
  Cell count = 0;
};

/// The last stage of a record that has a value. Its group is its cell in the layout: a bin of a
/// row.
struct ValueStage {
  SortKeys keys;

  // Each group's brackets are in order, and end where the next group's begin.
  const Bracket* brackets = nullptr;
  const Cell* first_bracket = nullptr;

  Runs runs{};        ///< of the buckets, or of the groups if there are no brackets
  KeySet distinct{};  ///< if it has a size, the keys are only collected

  [[nodiscard]] COHIST_PORTABLE Cell bucket_cell(Cell group, std::uint64_t key) const {
    Cell index = first_bracket[group];
    Cell left = first_bracket[group + 1] - index;
    if (left == 0) return no_cell;
    for (Cell half = left / 2; half > 0; left -= half, half = left / 2) {
      index += brackets[index + half].first <= key ? half : 0;
    }
    return brackets[index].cell(key);
  }
};

/// Room for the values that fall into the brackets, in native byte order. Any more are left out.
struct Kept {
  std::byte* values = nullptr;
  std::uint64_t room = 0;
};

/// A sieve that few of the samples fall into. Comparing each sample with every bracket is then as
/// quick as reading it, and also tells how many lie below each.
struct FewBrackets {
  static constexpr unsigned most = 12;

  SortKeys keys;
  std::uint32_t sample_bytes = 4;  ///< or 8
  bool swap_bytes = false;
  unsigned count = 0;
  std::array<Bracket, most> brackets{};
  std::array<std::uint64_t, most> widths{};  ///< in keys
  Cell first_below_cell = 0;  ///< from here on, each bucket's count is of the keys below a bracket
  Kept kept{};

  /// The word of a GPU's totals that counts the values that asked for room.
  [[nodiscard]] COHIST_PORTABLE Cell kept_word() const {
    return (first_below_cell + most) * words_in<Bucket>;
  }

  /// Where a scale is set, a bracket of floats is cut evenly by value and not by key. One around 0
  /// would otherwise spend nearly all its buckets on tiny sizes.
  std::array<double, most> scales{};
  std::array<double, most> origins{};

  [[nodiscard]] COHIST_PORTABLE Cell cell(std::uint64_t key) const {
    unsigned index = 0;
    for (unsigned later = 1; later < count; ++later)
      index += brackets[later].first <= key ? 1U : 0U;
    const Bracket& bracket = brackets[index];
    if (key - bracket.first >= widths[index]) return no_cell;
    if (scales[index] == 0) return bracket.cell(key);
    const std::uint64_t bits = keys.bits(key);
    const double value = sample_bytes == 8 ? same_bits<double>(bits)
                                           : same_bits<float>(static_cast<std::uint32_t>(bits));
    return cell_by_value(bracket, value, origins[index], scales[index]);
  }

  [[nodiscard]] COHIST_PORTABLE static Cell cell_by_value(const Bracket& bracket, double value,
                                                          double origin, double scale) {
    const auto bucket = static_cast<Cell>(static_cast<std::int32_t>((value - origin) * scale));
    return bracket.first_cell + support::lesser(bucket, bracket.cells - 1);
  }
};

}  // namespace cohist::kernels
