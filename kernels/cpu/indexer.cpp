#include "kernels/cpu/indexer.hpp"

#include <algorithm>
#include <cstring>
#include <ranges>
#include <utility>

#include "kernels/cpu/gather.hpp"
#include "kernels/cpu/targets.hpp"

namespace cohist::kernels::cpu {
namespace {

// What the masks leave is copied together if that is quicker. A run then costs about as much as
// summing or counting so many records.
constexpr std::size_t summed_per_run = 6;
constexpr std::size_t counted_per_run = 24;

constexpr std::size_t lookups_ahead = 48;

void refine_by_axis(Place* __restrict places, const Cell* __restrict slots, std::size_t count,
                    Cell bins, Cell stride) {
  for (std::size_t index = 0; index < count; ++index) {
    places[index] = refine(places[index], slots[index], bins, stride);
  }
}

void places_to_cells(Place* places, std::size_t count, Cell row_bins) {
  for (std::size_t index = 0; index < count; ++index) {
    places[index] = cell_of(places[index], row_bins);
  }
}

void apply_mask(Cell* __restrict cells, const Hits* __restrict unmasked, std::size_t count,
                Cell masked_cell) {
  for (std::size_t index = 0; index < count; ++index)
    cells[index] = (*unmasked)[index] != std::byte{0} ? cells[index] : masked_cell;
}

/// Returns how many are left.
std::size_t narrow_hits(Hits* __restrict hits, const std::byte* __restrict mask, std::size_t count,
                        bool keeps) {
  std::uint16_t left = 0;
  for (std::size_t index = 0; index < count; ++index) {
    (*hits)[index] &= static_cast<std::byte>((mask[index] != std::byte{0}) == keeps);
    left = static_cast<std::uint16_t>(left + static_cast<std::uint8_t>((*hits)[index]));
  }
  return left;
}

/// Lists where each run of hits begins and ends. Returns how many there are, or over `most`.
std::size_t list_runs(const Hits* hits, std::size_t most, std::uint16_t* ends) {
  std::size_t count = 0;
  std::uint64_t before = 0;
  for (std::size_t first = 0; first < hits->size() && count <= 2 * most; first += 64) {
    const std::uint64_t bits = bits_of_hits(*hits, first);
    for (std::uint64_t flips = bits ^ (bits << 1 | before); flips != 0; flips &= flips - 1)
      ends[count++] =
          static_cast<std::uint16_t>(first + static_cast<std::size_t>(std::countr_zero(flips)));
    before = bits >> 63;
  }
  ends[count] = block_samples;
  return (count + 1) / 2;
}

void add_pattern(Cell* __restrict cells, const Cell* __restrict pattern, std::size_t count,
                 Cell first) {
  for (std::size_t index = 0; index < count; ++index) cells[index] += first + pattern[index];
}

/// Most labels are in their first entry, so all look there together, with no branch.
template <class Bits>
void look_up(LabelTable table, const std::byte* __restrict labels, std::size_t count,
             Cell* __restrict slots, Prefetcher ahead) {
  for (std::size_t index = 0; index < count; ++index)
    slots[index] = first_entry(load<Bits>(labels, index), table.size);
  std::array<std::uint16_t, block_samples> others;  // NOLINT(*-member-init): set if it is read
  std::size_t missed = 0;
  for (std::size_t index = 0; index < count; ++index) {
    if (index % 8 == 0) ahead.pass_eight();
    __builtin_prefetch(&table.entries[slots[std::min(index + lookups_ahead, count - 1)]]);
    const LabelTable::Entry& entry = table.entries[slots[index]];
    const bool is_missed = entry.label != load<Bits>(labels, index);
    slots[index] = is_missed ? slots[index] : entry.slot;
    others[missed] = static_cast<std::uint16_t>(index);
    missed += is_missed ? 1U : 0U;
  }
  for (const std::size_t index : std::span(others).first(missed))
    __builtin_prefetch(&table.entries[(slots[index] + 3) & (table.size - 1)]);
  for (const std::size_t index : std::span(others).first(missed))
    slots[index] = table.slot_of(load<Bits>(labels, index));
}

/// Whether cells map to slots in order, as when each byte value has a bin. Those need no lookup.
bool has_bin_for_each_cell(const AxisStage& stage) {
  const std::span slots(stage.slot_of_cell, stage.slot_of_cell != nullptr ? stage.cells : 0);
  return std::ranges::equal(slots, std::views::iota(Cell{1}, stage.cells + 1));
}

}  // namespace

void Indexer::start(const RecordLayout& layout, InstructionSet set) {
  layout_ = &layout;
  set_ = set;
  for (unsigned axis = 0; axis < layout.axis_count; ++axis) {
    loops_[axis] = block_loops(layout.axes[axis].binner, set);
    cells_are_bins_[axis] = has_bin_for_each_cell(layout.axes[axis]);
  }
  const std::uint64_t width = layout.shape.sizes[0].value();
  const bool rows_repeat =
      layout.row_strides[0] != 0 && layout.row_strides[1] == 0 && width <= block_samples;
  row_pattern_.resize(rows_repeat ? block_samples + width : 0);
  for (std::size_t index = 0; index < row_pattern_.size(); ++index) {
    row_pattern_[index] =
        static_cast<Cell>(index % width) * static_cast<Cell>(layout.row_strides[0]);
  }
}

void Indexer::take_unmasked(support::Range block) {
  const RecordLayout& layout = *layout_;
  is_sparse_ = false;
  taken_ = block.size();
  if (layout.mask_count == 0) return;
  std::fill(std::fill_n(unmasked_.begin(), taken_, std::byte{1}), unmasked_.end(), std::byte{0});
  std::size_t left = 0;
  for (unsigned mask = 0; mask < layout.mask_count; ++mask) {
    Elements bytes = read(layout.mask(mask), block);
    bytes.ahead.pass(taken_);
    left =
        Targets<narrow_hits>::pick(set_)(&unmasked_, bytes.data, taken_, layout.mask_keeps[mask]);
  }
  if (4 * left > 3 * taken_) return;
  const std::size_t most_runs =
      (taken_ - left) / (layout.summing == Summing::counts ? counted_per_run : summed_per_run);
  runs_ = left > 0 ? Targets<list_runs>::pick(set_)(&unmasked_, most_runs, run_ends_.data()) : 0;
  is_sparse_ = runs_ <= most_runs;
  if (is_sparse_) taken_ = left;
}

void Indexer::pick_out(const std::byte* all, std::size_t bytes, std::byte* picked) const {
  for (std::size_t run = 0; run < runs_; ++run) {
    const std::size_t first = run_ends_[2 * run] * bytes;
    const std::size_t size = run_ends_[2 * run + 1] * bytes - first;
    std::memmove(std::exchange(picked, picked + size), all + first, size);
  }
}

std::span<Cell> Indexer::cells(support::Range block) {
  const RecordLayout& layout = *layout_;
  take_unmasked(block);
  const std::size_t count = taken_;
  if (count == 0) return {};
  if (layout.axis_count == 1) {
    find_slots(0, block, cells_.data());
  } else {
    std::fill_n(cells_.data(), count, 0);
    for (unsigned axis = 0; axis < layout.axis_count; ++axis) {
      find_slots(axis, block, slots_.data());
      Targets<refine_by_axis>::pick(set_)(cells_.data(), slots_.data(), count,
                                          layout.axes[axis].bins, layout.axes[axis].stride);
    }
    Targets<places_to_cells>::pick(set_)(cells_.data(), count, layout.row_bins);
  }
  if (layout.mask_count > 0 && !is_sparse_)
    Targets<apply_mask>::pick(set_)(cells_.data(), &unmasked_, count,
                                    cell_of(masked_out, layout.row_bins));
  return std::span(cells_).first(count);
}

void Indexer::add_rows(support::Range block, Cell first_cell) {
  if (!is_sparse_) return add_rows(block, first_cell, cells_.data());
  slots_.fill(0);
  add_rows(block, first_cell, slots_.data());
  auto* const rows = reinterpret_cast<std::byte*>(slots_.data());
  pick_out(rows, sizeof(Cell), rows);
  for (std::size_t index = 0; index < taken_; ++index) cells_[index] += slots_[index];
}

void Indexer::add_rows(support::Range block, Cell first_cell, Cell* cells) {
  const Shape& shape = layout_->shape;
  const std::uint64_t plane = shape.sizes[0].value() * shape.sizes[1].value();
  if (!row_pattern_.empty() && block.begin % plane + block.size() <= plane) {
    const std::uint64_t phase = block.begin % shape.sizes[0].value();
    const auto first_row =
        static_cast<Cell>(shape.offset_of(block.begin - phase, layout_->row_strides));
    return Targets<add_pattern>::pick(set_)(cells, &row_pattern_[phase], block.size(),
                                            first_row - first_cell);
  }
  const auto step = static_cast<Cell>(layout_->row_strides[0]);
  for_each_run(shape, layout_->row_strides, block,
               [=](std::int64_t offset, std::uint64_t done, std::uint64_t count) {
                 Cell row = static_cast<Cell>(offset) - first_cell;
                 for (std::uint64_t index = 0; index < count; ++index, row += step) {
                   cells[done + index] += row;
                 }
               });
}

Indexer::Elements Indexer::read(const Operand& operand, support::Range block) {
  const std::byte* data = taken_ > 0
                              ? side_by_side(layout_->shape, operand, block, gathered_.data())
                              : gathered_.data();
  if (is_sparse_) {
    pick_out(data, operand.bytes, gathered_.data());
    data = gathered_.data();
  }
  const Prefetcher ahead(data, std::max(block_samples * operand.bytes, page_bytes),
                         data == gathered_.data() ? 0 : operand.bytes);
  if (!operand.swap_bytes) return {data, ahead};
  byte_swapper(operand.bytes, set_)(data, taken_, swapped_.data());
  return {swapped_.data(), ahead};
}

void Indexer::find_slots(unsigned axis, support::Range block, Cell* slots) {
  const AxisStage& stage = layout_->axes[axis];
  const Elements column = read(layout_->operands[axis], block);
  if (stage.labels.entries != nullptr) {
    return with_bits_of(layout_->operands[axis].bytes, [&]<class Bits>(Bits) {
      Targets<look_up<Bits>>::pick(set_)(stage.labels, column.data, taken_, slots, column.ahead);
    });
  }
  loops_[axis].to_cells(stage.binner, column.data, taken_, slots, column.ahead);
  if (cells_are_bins_[axis]) {
    for (Cell& cell : std::span(slots, taken_)) ++cell;
  } else if (const Cell* const slot_of_cell = stage.slot_of_cell) {
    for (Cell& cell : std::span(slots, taken_)) cell = slot_of_cell[cell];
  }
}

}  // namespace cohist::kernels::cpu
