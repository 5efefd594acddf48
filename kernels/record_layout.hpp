// From a record to its cell, in stages that are the same on the CPU and the GPU: each axis and each
// mask refines the record's place, and the place and the row give the cell.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "cohist/histogram.hpp"
#include "kernels/binners.hpp"
#include "kernels/sieve.hpp"
#include "kernels/strides.hpp"
#include "kernels/terms.hpp"
#include "kernels/weighing.hpp"

namespace cohist::kernels {

/// A mask for each column, one for the weights, and one of the caller's own.
inline constexpr unsigned max_masks = max_axes + 2;

/// A record's bin within its row, or in the top bits the reason why it has none. Of two reasons,
/// the one with the greater value holds.
using Place = std::uint32_t;
inline constexpr Place above_axis = 1U << 28;
inline constexpr Place below_axis = 2U << 28;
inline constexpr Place not_a_number = 3U << 28;
inline constexpr Place masked_out = 4U << 28;

struct AxisStage {
  AnyBinner binner{};
  const Cell* slot_of_cell = nullptr;  ///< null if the binner's cells are slots
  Cell cells = 0;
  Cell bins = 1;
  Cell stride = 1;      ///< the bins of the later axes
  LabelTable labels{};  ///< if it has entries, it takes the place of the binner
};

COHIST_PORTABLE Place refine(Place place, Cell slot, Cell bins, Cell stride) {
  const Place beyond = slot == bins + 1 ? above_axis : not_a_number;
  const Place outside = support::greater(place, slot == 0 ? below_axis : beyond);
  return slot - 1 < bins ? place + (slot - 1) * stride : outside;
}

/// The cell for a place. A row's cells are underflow, the bins, overflow, NaN, and one for masked
/// records.
COHIST_PORTABLE Cell cell_of(Place place, Cell row_bins) {
  const Cell after_bins = row_bins + (place < below_axis ? 1 : (place >> 28) - 1);
  const Cell outside = place >> 28 == below_axis >> 28 ? 0 : after_bins;
  return place < above_axis ? place + 1 : outside;
}

/// All that a kernel needs to know of a fill with records. They are numbered in memory order.
struct RecordLayout {
  Shape shape;
  unsigned axis_count = 0;
  unsigned mask_count = 0;
  Summing summing = Summing::counts;
  Cell row_bins = 1;

  /// A segment is a run of records that has a run of cells to itself, such as a video's frame.
  std::uint64_t segments = 1;
  Divisor segment_records;
  Cell segment_cells = 0;
  bool mixes_rows = false;  ///< a segment has several rows, such as a frame's interleaved channels
  Strides row_strides{};    ///< to the first cell of a record's row

  std::array<AxisStage, max_axes> axes{};
  ValueStage values{};   ///< if buckets or moments are summed
  Cell group_cells = 0;  ///< those of all rows, for values
  bool weighs_values = false;
  Weighing weighing{};                       ///< if it does, and they are summed
  Window window{};                           ///< for exact sums
  std::array<bool, max_masks> mask_keeps{};  ///< a nonzero byte keeps a record, or else skips it
  std::array<Operand, max_axes + max_masks + 2> operands{};  ///< the columns, and then as below

  [[nodiscard]] COHIST_PORTABLE const Operand& mask(unsigned index) const {
    return operands[axis_count + index];
  }

  /// The weights of a histogram, or the values.
  [[nodiscard]] COHIST_PORTABLE const Operand& numbers() const { return mask(mask_count); }

  /// Those of the values.
  [[nodiscard]] COHIST_PORTABLE const Operand& weights() const { return mask(mask_count + 1); }

  [[nodiscard]] COHIST_PORTABLE std::size_t operand_count() const {
    return axis_count + mask_count + (summing == Summing::counts ? 0 : 1) + (weighs_values ? 1 : 0);
  }
  [[nodiscard]] std::span<const Operand> used_operands() const {
    return std::span(operands).first(operand_count());
  }
  [[nodiscard]] std::uint32_t record_bytes() const {
    std::uint32_t bytes = 0;
    for (const Operand& operand : used_operands()) bytes += operand.bytes;
    return bytes;
  }

  [[nodiscard]] std::uint64_t records() const { return segments * segment_records.value(); }

  [[nodiscard]] SampleType summed_type() const {
    return weighs_values ? SampleType::f64 : numbers().type;
  }
  [[nodiscard]] COHIST_PORTABLE Cell refused_cell() const {
    return segment_cells - Weighing::further_cells;
  }

  /// Where a thread puts the terms that are not to be summed.
  [[nodiscard]] Cell left_out_cell() const {
    return weighs_values ? segment_cells - 1 : cell_of(masked_out, row_bins);
  }

  /// Of all its planes.
  [[nodiscard]] COHIST_PORTABLE unsigned cell_words() const {
    return cell_words_of(summing) * window.planes;
  }
  [[nodiscard]] COHIST_PORTABLE Cell words_of_cells() const {
    return static_cast<Cell>(segments * segment_cells * cell_words());
  }
  [[nodiscard]] Cell words() const {
    return words_of_cells() + (window.has_floats ? Window::flag_words : 0);
  }
};

}  // namespace cohist::kernels
