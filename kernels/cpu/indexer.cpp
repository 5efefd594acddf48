#include "kernels/cpu/indexer.hpp"

#include <algorithm>
#include <cstring>
#include <ranges>

#include "kernels/cpu/gather.hpp"
#include "kernels/cpu/targets.hpp"

namespace cohist::kernels::cpu {
namespace {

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

void apply_mask(Cell* __restrict cells, const std::byte* __restrict mask, std::size_t count,
                bool keeps, Cell masked_cell) {
  for (std::size_t index = 0; index < count; ++index) {
    cells[index] = (mask[index] != std::byte{0}) == keeps ? cells[index] : masked_cell;
  }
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
    __builtin_prefetch(&table.entries[slots[std::min(index + 24, count - 1)]]);
    const LabelTable::Entry& entry = table.entries[slots[index]];
    slots[index] = entry.slot;
    others[missed] = static_cast<std::uint16_t>(index);
    missed += entry.label != load<Bits>(labels, index) ? 1U : 0U;
  }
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

Cell* Indexer::cells(support::Range block) {
  const RecordLayout& layout = *layout_;
  const std::size_t count = block.size();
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
  for (unsigned mask = 0; mask < layout.mask_count; ++mask) {
    Elements bytes = read(layout.mask(mask), block);
    bytes.ahead.pass(count);
    Targets<apply_mask>::pick(set_)(cells_.data(), bytes.data, count, layout.mask_keeps[mask],
                                    cell_of(masked_out, layout.row_bins));
  }
  return cells_.data();
}

void Indexer::add_rows(support::Range block, Cell first_cell) {
  Cell* const cells = cells_.data();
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
  const std::byte* const data = side_by_side(layout_->shape, operand, block, gathered_.data());
  const Prefetcher ahead(data, std::max(block_samples * operand.bytes, page_bytes),
                         data == gathered_.data() ? 0 : operand.bytes);
  if (!operand.swap_bytes) return {data, ahead};
  byte_swapper(operand.bytes, set_)(data, block.size(), swapped_.data());
  return {swapped_.data(), ahead};
}

void Indexer::find_slots(unsigned axis, support::Range block, Cell* slots) {
  const AxisStage& stage = layout_->axes[axis];
  const Elements column = read(layout_->operands[axis], block);
  if (stage.labels.entries != nullptr) {
    return with_bits_of(layout_->operands[axis].bytes, [&]<class Bits>(Bits) {
      Targets<look_up<Bits>>::pick(set_)(stage.labels, column.data, block.size(), slots,
                                         column.ahead);
    });
  }
  loops_[axis].to_cells(stage.binner, column.data, block.size(), slots, column.ahead);
  if (cells_are_bins_[axis]) {
    for (Cell& cell : std::span(slots, block.size())) ++cell;
  } else if (const Cell* const slot_of_cell = stage.slot_of_cell) {
    for (Cell& cell : std::span(slots, block.size())) cell = slot_of_cell[cell];
  }
}

}  // namespace cohist::kernels::cpu
