#include "kernels/cpu/indexer.hpp"

#include <algorithm>
#include <cstring>

#include "kernels/cpu/gather.hpp"
#include "kernels/cpu/targets.hpp"

namespace cohist::kernels::cpu {
namespace {

// Between requests to the prefetcher.
constexpr std::size_t group_samples = 128;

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

template <class Sum, class Bits>
void to_sums(const std::byte* __restrict weights, std::size_t count, SampleType type,
             std::uint64_t* __restrict words, Prefetcher ahead) {
  for (std::size_t done = 0; done < count; done += group_samples) {
    ahead.pass(group_samples);
    const std::size_t end = std::min(count, done + group_samples);
    for (std::size_t index = done; index < end; ++index) {
      const Sum sum = Sum::of(load<Bits>(weights, index), type);
      const auto& [first, second] = sum;
      std::memcpy(words + index * sum_words, &first, sizeof first);
      std::memcpy(words + index * sum_words + 1, &second, sizeof second);
    }
  }
}

}  // namespace

void Indexer::start(const Recipe& recipe, InstructionSet set) {
  recipe_ = &recipe;
  set_ = set;
  for (unsigned axis = 0; axis < recipe.axis_count; ++axis) {
    loops_[axis] = block_loops(recipe.axes[axis].binner, set);
  }
}

Cell* Indexer::cells(support::Range block) {
  const Recipe& recipe = *recipe_;
  const std::size_t count = block.size();
  if (recipe.axis_count == 1) {
    find_slots(0, block, cells_.data());
  } else {
    std::fill_n(cells_.data(), count, 0);
    for (unsigned axis = 0; axis < recipe.axis_count; ++axis) {
      find_slots(axis, block, slots_.data());
      Targets<refine_by_axis>::pick(set_)(cells_.data(), slots_.data(), count,
                                          recipe.axes[axis].bins, recipe.axes[axis].stride);
    }
    Targets<places_to_cells>::pick(set_)(cells_.data(), count, recipe.row_bins);
  }
  for (unsigned mask = 0; mask < recipe.mask_count; ++mask) {
    Elements bytes = read(recipe.mask(mask), block);
    bytes.ahead.pass(count);
    Targets<apply_mask>::pick(set_)(cells_.data(), bytes.data, count, recipe.mask_keeps[mask],
                                    cell_of(masked_out, recipe.row_bins));
  }
  return cells_.data();
}

void Indexer::add_rows(support::Range block, Cell first_cell) {
  Cell* const cells = cells_.data();
  const auto step = static_cast<Cell>(recipe_->row_strides[0]);
  for_each_run(recipe_->shape, recipe_->row_strides, block,
               [=](std::int64_t offset, std::uint64_t done, std::uint64_t count) {
                 Cell row = static_cast<Cell>(offset) - first_cell;
                 for (std::uint64_t index = 0; index < count; ++index, row += step) {
                   cells[done + index] += row;
                 }
               });
}

const std::uint64_t* Indexer::weights(support::Range block) {
  const Elements elements = read(recipe_->weights(), block);
  const auto loop = with_sum_of(recipe_->summing, [&]<class Sum>(Sum) {
    return with_bits_of(recipe_->weights().bytes,
                        [&]<class Bits>(Bits) { return Targets<to_sums<Sum, Bits>>::pick(set_); });
  });
  loop(elements.data, block.size(), recipe_->weight_type, weights_.data(), elements.ahead);
  return weights_.data();
}

Indexer::Elements Indexer::read(const Operand& operand, support::Range block) {
  const std::byte* const data = side_by_side(recipe_->shape, operand, block, gathered_.data());
  const Prefetcher ahead(data, std::max(block_samples * operand.bytes, page_bytes),
                         data == gathered_.data() ? 0 : operand.bytes);
  if (!operand.swap_bytes) return {data, ahead};
  byte_swapper(operand.bytes, set_)(data, block.size(), swapped_.data());
  return {swapped_.data(), ahead};
}

void Indexer::find_slots(unsigned axis, support::Range block, Cell* slots) {
  const AxisStage& stage = recipe_->axes[axis];
  const Elements column = read(recipe_->operands[axis], block);
  loops_[axis].to_cells(stage.binner, column.data, block.size(), slots, column.ahead);
  if (const Cell* const slot_of_cell = stage.slot_of_cell) {
    for (Cell& cell : std::span(slots, block.size())) cell = slot_of_cell[cell];
  }
}

}  // namespace cohist::kernels::cpu
