#include "kernels/cpu/value_reader.hpp"

#include <algorithm>
#include <span>

#include "kernels/cpu/targets.hpp"

namespace cohist::kernels::cpu {
namespace {

// The samples to handle between two requests to the prefetcher.
constexpr std::size_t group_samples = 128;

template <class Bits>
void read_keys(SortKeys order, const std::byte* __restrict stored, std::size_t count,
               std::uint64_t* __restrict keys, Prefetcher ahead) {
  for (std::size_t done = 0; done < count; done += group_samples) {
    ahead.pass(group_samples);
    const std::size_t end = std::min(count, done + group_samples);
    for (std::size_t index = done; index < end; ++index) {
      keys[index] = order.key(load<Bits>(stored, index));
    }
  }
}

void mark_cell(const Cell* __restrict cells, std::size_t count, Cell marked,
               Cell* __restrict marks) {
  for (std::size_t index = 0; index < count; ++index)
    marks[index] = cells[index] == marked ? no_cell : 0;
}

void apply_marks(const Cell* __restrict marks, std::size_t count, Cell* __restrict cells) {
  for (std::size_t index = 0; index < count; ++index) cells[index] |= marks[index];
}

/// ValueStage::bucket_cell() a bracket at a time, for one group with few. That is vectorised.
void find_cells_in(Bracket bracket, Cell group, const Cell* __restrict groups,
                   const std::uint64_t* __restrict keys, std::size_t count,
                   Cell* __restrict cells) {
  for (std::size_t index = 0; index < count; ++index)
    cells[index] &= bracket.cell(keys[index]) | (groups[index] == group ? 0 : no_cell);
}

/// The same for any. All searches take each step together, so none waits for its own last load.
void search_together(ValueStage stage, const Cell* __restrict groups,
                     const std::uint64_t* __restrict keys, std::size_t count,
                     Cell* __restrict cells) {
  std::array<Cell, block_samples> left;  // NOLINT(*-member-init): only what is set is read
  Cell most = 0;
  for (std::size_t index = 0; index < count; ++index) {
    left[index] = stage.first_bracket[groups[index] + 1] - stage.first_bracket[groups[index]];
    cells[index] = left[index] > 0 ? stage.first_bracket[groups[index]] : 0;
    most = support::greater(most, left[index]);
  }
  for (; most > 1; most -= most / 2) {
    for (std::size_t index = 0; index < count; ++index) {
      const Cell half = left[index] / 2;
      const bool is_later = stage.brackets[cells[index] + half].first <= keys[index];
      cells[index] += half & (0 - static_cast<Cell>(is_later));
      left[index] -= half;
    }
  }
  for (std::size_t index = 0; index < count; ++index)
    cells[index] = stage.brackets[cells[index]].cell(keys[index]) | (left[index] > 0 ? 0 : no_cell);
}

}  // namespace

void ValueReader::start(const RecordLayout& layout, InstructionSet set) {
  layout_ = &layout;
  set_ = set;
  indexer_.start(layout, set);
}

std::span<const Cell> ValueReader::read(support::Range block) {
  const RecordLayout& layout = *layout_;
  const ValueStage stage = layout.values;
  const std::span taken = indexer_.cells(block);
  const std::size_t count = taken.size();
  Cell* const groups = taken.data();
  const bool drops_masked = stage.brackets == nullptr && layout.mask_count > 0;
  if (drops_masked)
    Targets<mark_cell>::pick(set_)(groups, count, cell_of(masked_out, layout.row_bins),
                                   cells_.data());
  if (layout.mixes_rows) indexer_.add_rows(block, 0);
  if (drops_masked) Targets<apply_marks>::pick(set_)(cells_.data(), count, groups);
  const Indexer::Elements stored = indexer_.read(layout.numbers(), block);
  with_bits_of(layout.numbers().bytes, [&]<class Bits>(Bits) {
    Targets<read_keys<Bits>>::pick(set_)(stage.keys, stored.data, count, keys.data(), stored.ahead);
  });
  if (stage.brackets == nullptr) return taken;

  const Cell only_group = cell_of(0, 1);
  const std::span brackets(stage.brackets, stage.first_bracket[layout.group_cells]);
  if (layout.row_bins > 1 || layout.mixes_rows || brackets.size() > FewBrackets::most) {
    Targets<search_together>::pick(set_)(stage, groups, keys.data(), count, cells_.data());
  } else {
    cells_.fill(no_cell);
    for (const Bracket& bracket : brackets)
      Targets<find_cells_in>::pick(set_)(bracket, only_group, groups, keys.data(), count,
                                         cells_.data());
  }
  return std::span(cells_).first(count);
}

}  // namespace cohist::kernels::cpu
