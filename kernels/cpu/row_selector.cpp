#include "kernels/cpu/row_selector.hpp"

#include <algorithm>

#include "kernels/cpu/gather.hpp"
#include "kernels/cpu/select.hpp"
#include "kernels/cpu/targets.hpp"

namespace cohist::kernels::cpu {
namespace {

// Rows are read in blocks of about this many values, which stay in the L1 cache.
constexpr std::uint64_t block_values = 2048;

template <class Bits, class Key>
void to_keys(SortKeys order, bool swap_bytes, const std::byte* __restrict values, std::size_t count,
             Key* __restrict keys) {
  for (std::size_t index = 0; index < count; ++index) {
    const Bits bits = load<Bits>(values, index);
    keys[index] = static_cast<Key>(order.key(swap_bytes ? byte_swapped(bits) : bits));
  }
}

template <class Key>
std::size_t count_above(const Key* keys, std::size_t count, Key limit) {
  Key above = 0;
  for (std::size_t index = 0; index < count; ++index) above += keys[index] > limit ? 1U : 0U;
  return above;
}

template <class T>
T* room_in(std::vector<T>& buffer, std::size_t count) {
  if (buffer.size() < count) buffer.resize(count);
  return buffer.data();
}

}  // namespace

void RowSelector::start(const RecordLayout& layout, const RowRanks& ranks, InstructionSet set,
                        std::uint64_t* totals) {
  layout_ = &layout;
  wanted_ = &ranks;
  set_ = set;
  totals_ = totals;
  ranked_values_ = 0;
  ranks_.resize(ranks.count);
}

void RowSelector::select_rows(support::Range records) {
  const std::uint64_t length = layout_->segment_records.value();
  const std::uint64_t end = support::divide_up(records.end, length);
  const std::uint64_t step = std::max<std::uint64_t>(block_values / length, 1);
  for (std::uint64_t row = support::divide_up(records.begin, length); row < end; row += step) {
    const support::Range rows{row, std::min(row + step, end)};
    layout_->weights().bytes == 8 ? select_block<std::uint64_t>(rows)
                                  : select_block<std::uint32_t>(rows);
  }
}

template <class Key>
void RowSelector::select_block(support::Range rows) {
  const RecordLayout& layout = *layout_;
  const Operand& operand = layout.weights();
  const std::uint64_t length = layout.segment_records.value();
  const support::Range records{rows.begin * length, rows.end * length};
  const std::byte* const values =
      side_by_side(layout.shape, operand, records,
                   room_in(gathered_, operand.dense ? 0 : records.size() * operand.bytes));
  Key* const keys = room_in(std::get<std::vector<Key>>(keys_), records.size());
  with_bits_of(operand.bytes, [&]<class Bits>(Bits) {
    Targets<to_keys<Bits, Key>>::pick(set_)(layout.values.keys, operand.swap_bytes, values,
                                            records.size(), keys);
  });
  if (layout.mask_count > 0) find_unmasked(layout, records, room_in(counted_, records.size()));

  for (std::uint64_t row = 0; row < rows.size(); ++row) {
    const std::span own(keys + row * length, length);
    std::size_t kept = layout.mask_count > 0 ? 0 : length;
    for (std::size_t index = 0; layout.mask_count > 0 && index < length; ++index) {
      own[kept] = own[index];
      kept += counted_[row * length + index];
    }
    select_row(own.first(kept), totals_ + (rows.begin + row) * wanted_->row_words());
  }
}

template <class Key>
void RowSelector::select_row(std::span<Key> keys, std::uint64_t* row_totals) {
  const SortKeys& order = layout_->values.keys;
  const std::size_t nans = order.last_number == order.last_key
                               ? 0
                               : Targets<count_above<Key>>::pick(set_)(
                                     keys.data(), keys.size(), static_cast<Key>(order.last_number));
  row_totals[0] = keys.size();
  row_totals[1] = nans;
  const std::uint64_t ranked = keys.size() - (wanted_->skips_nan ? nans : 0);
  if (ranked == 0) return;
  if (ranked != ranked_values_) {
    wanted_->find(ranked, ranks_);
    sorted_ranks_ = ranks_;
    std::ranges::sort(sorted_ranks_);
    ranked_values_ = ranked;
  }
  select<Key>(keys, sorted_ranks_);
  std::ranges::transform(ranks_, row_totals + RowRanks::leading_words,
                         [&](std::uint32_t rank) { return keys[rank]; });
}

}  // namespace cohist::kernels::cpu
