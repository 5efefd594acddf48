#include "kernels/cpu/key_collector.hpp"

#include <algorithm>
#include <span>

#include "kernels/cpu/targets.hpp"

namespace cohist::kernels::cpu {
namespace {

/// Lists the keys that are not yet in their first entry, with no branch.
std::size_t list_strangers(KeySet set, std::uint64_t* totals, const Cell* __restrict cells,
                           const std::uint64_t* __restrict keys, std::size_t count,
                           std::uint64_t* __restrict strangers) {
  std::array<Cell, block_samples> entries;  // NOLINT(*-member-init): only what is set is read
  for (std::size_t index = 0; index < count; ++index)
    entries[index] = keys[index] == 0 ? set.size : first_entry(keys[index], set.size);
  std::size_t listed = 0;
  for (std::size_t index = 0; index < count; ++index) {
    __builtin_prefetch(&totals[entries[std::min(index + 24, count - 1)]]);
    const std::uint64_t expected = support::greater<std::uint64_t>(keys[index], 1);
    strangers[listed] = keys[index];
    listed += (KeySet::read(totals[entries[index]]) != expected ? 1U : 0U) &
              (cells[index] != no_cell ? 1U : 0U);
  }
  return listed;
}

}  // namespace

void KeyCollector::start(const RecordLayout& layout, InstructionSet set, std::uint64_t* totals) {
  set_ = layout.values.distinct;
  instruction_set_ = set;
  totals_ = totals;
  reader_.start(layout, set);
}

void KeyCollector::collect(support::Range records) {
  std::array<std::uint64_t, block_samples> strangers;  // NOLINT(*-member-init): set if it is read
  while (!records.empty() && !set_.is_full(totals_)) {
    const support::Range block{records.begin, std::min(records.begin + block_samples, records.end)};
    records.begin = block.end;
    const std::span cells = reader_.read(block);
    const std::size_t count = Targets<list_strangers>::pick(instruction_set_)(
        set_, totals_, cells.data(), reader_.keys.data(), cells.size(), strangers.data());
    std::uint64_t added = 0;
    for (const std::uint64_t key : std::span(strangers).first(count))
      added += set_.insert(totals_, key) ? 1U : 0U;
    if (added > 0) support::system_fetch_add(totals_[set_.size + 1], added);
  }
}

}  // namespace cohist::kernels::cpu
