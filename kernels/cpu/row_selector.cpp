#include "kernels/cpu/row_selector.hpp"

#include <algorithm>
#include <numeric>

#include "kernels/cpu/gather.hpp"
#include "kernels/cpu/targets.hpp"
#include "kernels/cpu/weigher.hpp"

namespace cohist::kernels::cpu {
namespace {

// Up to so many bytes in a row, the network is quicker than a selection, and up to
// the second, it is so even if the rows must be turned value by value.
constexpr std::uint64_t most_sorted_bytes = 4096;
constexpr std::uint64_t most_turned_bytes = 768;

// With fewer rows, most lanes would be idle.
constexpr std::uint64_t least_panel_rows = 4;

/// Returns how many are NaN.
template <class Bits>
std::size_t row_to_keys(SortKeys order, bool swap_bytes, const std::byte* __restrict values,
                        std::size_t count, Bits* __restrict keys) {
  std::uint32_t nans = 0;
  for (std::size_t index = 0; index < count; ++index) {
    const Bits bits = load<Bits>(values, index);
    keys[index] = order.key(swap_bytes ? byte_swapped(bits) : bits);
    nans += keys[index] > static_cast<Bits>(order.last_number) ? 1U : 0U;
  }
  return nans;
}

template <class Bits>
struct Neighbours {
  const Bits* low;
  const Bits* high;
  const double* gammas;
  std::size_t count;
};

/// The loop is compiled anew for the usual types, with their branches gone.
template <class Bits>
void store_results(const QuantileRule* given, Neighbours<Bits> found, std::byte* __restrict results,
                   std::uint64_t first) {
  using enum SampleType;
  const auto store_all = [&](const QuantileRule rule) {
#pragma GCC ivdep
    for (std::size_t index = 0; index < found.count; ++index)
      rule.store(results, first + index, found.low[index], found.high[index], found.gammas[index]);
  };
  const auto stores_as = [&](SampleType type, SampleType result_type) {
    QuantileRule rule = *given;
    if (rule.type != type || rule.result_type != result_type || rule.stored_type != result_type ||
        rule.position_type != f64 || !rule.interpolates)
      return false;
    rule = {type, rule.keys, rule.method, rule.nans, true, true, f64, result_type, result_type};
    if (given->is_median) return store_all(rule), true;
    rule.is_median = false;
    return store_all(rule), true;
  };
  constexpr SampleType usual = std::array{u8, u16, f32, f64}[std::countr_zero(sizeof(Bits))];
  if (!stores_as(usual, f64) && !(usual == f32 && stores_as(f32, f32))) store_all(*given);
}

template <class T>
T* room_in(std::vector<T>& buffer, std::size_t count) {
  if (buffer.size() < count) buffer.resize(count);
  return buffer.data();
}

}  // namespace

void RowSelector::start(const RecordLayout& layout, const RowQuantiles& wanted, InstructionSet set,
                        std::uint64_t* totals) {
  layout_ = &layout;
  wanted_ = &wanted;
  set_ = set;
  totals_ = totals;
  results_ = wanted.results != nullptr ? wanted.results : reinterpret_cast<std::byte*>(totals);
  tallies_.fill(0);
  ranked_ = ~std::uint64_t{0};
  uses_panel_ = wanted.ragged == nullptr && !layout.weighs_values &&
                wanted.rows >= least_panel_rows &&
                (wanted.longest * layout.numbers().bytes <= most_turned_bytes ||
                 (Panel::rows_interleave(layout) && wanted.longest <= longest_interleaved_row));
  if (uses_panel_) panel_.start(layout, set);
  by_size_.resize(wanted.count);
  std::iota(by_size_.begin(), by_size_.end(), 0);
  std::ranges::sort(by_size_, {}, [&](std::uint32_t quantile) { return wanted.q[quantile]; });
  sorted_q_.assign(wanted.q, wanted.q + (layout.weighs_values ? wanted.count : 0));
  std::ranges::sort(sorted_q_);
}

void RowSelector::select_rows(support::Range records) {
  const support::Range rows = wanted_->rows_in(records);
  with_bits_of(layout_->numbers().bytes, [&]<class Bits>(Bits) {
    auto& room = std::get<Room<Bits>>(rooms_);
    if (!uses_panel_) {
      for (std::uint64_t row = rows.begin; row < rows.end; ++row) take_row(row, room);
      return;
    }
    // A panel goes with its first row.
    const std::uint64_t size = panel_.capacity();
    for (std::uint64_t row = support::divide_up(rows.begin, size) * size; row < rows.end;
         row += size)
      take_panel({row, std::min(row + size, wanted_->rows)}, room);
  });
}

void RowSelector::finish() {
  for (Cell tally = 0; tally < row_tallies; ++tally) {
    if (tallies_[tally] > 0)
      support::system_fetch_add(totals_[wanted_->result_words + tally], tallies_[tally]);
  }
}

std::uint64_t RowSelector::count_ranked(std::uint64_t values, std::uint64_t nans) {
  tallies_[static_cast<Cell>(RowTally::empty)] += wanted_->rule.is_empty(values, nans) ? 1U : 0U;
  return wanted_->rule.ranked(values, nans);
}

template <class Bits>
void RowSelector::take_panel(support::Range rows, Room<Bits>& room) {
  constexpr std::size_t lanes = Panel::vector_bytes / sizeof(Bits);
  const std::uint64_t length = wanted_->longest;
  const std::size_t count = rows.size();
  panel_.read(rows);
  int gaps = 0;
  for (std::size_t row = 0; row < count; ++row) gaps |= panel_.masked[row] | panel_.nans[row];
  std::array<std::uint16_t, Panel::most_rows> ranked;  // NOLINT(*-member-init): set if it is read
  const bool is_sorted = length * sizeof(Bits) <= most_sorted_bytes;
  for (std::size_t row = 0; (gaps != 0 || !is_sorted) && row < count; ++row)
    ranked[row] =
        static_cast<std::uint16_t>(count_ranked(length - panel_.masked[row], panel_.nans[row]));
  if (!is_sorted) {
    Bits* const keys = room_in(room.keys, length);
    for (std::size_t row = 0; row < count; ++row) {
      const Bits* const own = panel_.keys_of<Bits>(row);
      for (std::size_t place = 0; place < length; ++place) keys[place] = own[place * lanes];
      select(rows.begin + row, length, ranked[row], room);
    }
    return;
  }
  panel_.sort();
  for (std::uint32_t quantile = 0; quantile < wanted_->count; ++quantile) {
    const Position usual = wanted_->position(quantile, length, RaggedRow::by_rule);
    std::fill_n(gammas_.begin(), count, usual.gamma);
    for (std::size_t row = 0; row < count; row += lanes) {
      std::copy_n(panel_.keys_of<Bits>(row) + usual.low * lanes, lanes, &room.low[row]);
      std::copy_n(panel_.keys_of<Bits>(row) + usual.high * lanes, lanes, &room.high[row]);
    }
    for (std::size_t row = 0; gaps != 0 && row < count; ++row) {
      if (ranked[row] == length) continue;
      const Position own = wanted_->position(quantile, ranked[row], RaggedRow::by_rule);
      room.low[row] = panel_.keys_of<Bits>(row)[own.low * lanes];
      room.high[row] = panel_.keys_of<Bits>(row)[own.high * lanes];
      gammas_[row] = own.gamma;
    }
    Targets<store_results<Bits>>::pick(set_)(
        &wanted_->rule, {room.low.data(), room.high.data(), gammas_.data(), count}, results_,
        quantile * wanted_->rows + rows.begin);
  }
}

template <class Bits>
void RowSelector::take_row(std::uint64_t row, Room<Bits>& room) {
  const RecordLayout& layout = *layout_;
  const Operand& operand = layout.numbers();
  const RaggedRow* const ragged = wanted_->ragged;
  const std::uint64_t begin = ragged != nullptr ? ragged[row].begin : row * wanted_->longest;
  std::size_t count = ragged != nullptr ? ragged[row].length : wanted_->longest;
  const support::Range records{begin, begin + count};
  const std::byte* const values = side_by_side(
      layout.shape, operand, records, room_in(gathered_, operand.dense ? 0 : count * sizeof(Bits)));
  Bits* const keys = room_in(room.keys, count);
  std::size_t nans = Targets<row_to_keys<Bits>>::pick(set_)(layout.values.keys, operand.swap_bytes,
                                                            values, count, keys);
  if (layout.weighs_values) return take_weighted_row(row, records, keys);
  if (layout.mask_count > 0) {
    std::uint8_t* const counted = room_in(counted_, count);
    find_unmasked(layout, records, counted);
    count = 0;
    for (std::size_t index = 0; index < records.size(); count += counted[index++])
      keys[count] = keys[index];
    const auto is_nan = [last = layout.values.keys.last_number](Bits key) { return key > last; };
    if (nans > 0) nans = static_cast<std::size_t>(std::count_if(keys, keys + count, is_nan));
  }
  select(row, count, count_ranked(count, nans), room);
}

template <class Bits>
void RowSelector::take_weighted_row(std::uint64_t row, support::Range records, const Bits* keys) {
  const RecordLayout& layout = *layout_;
  const QuantileRule& rule = wanted_->rule;
  const Operand& operand = layout.weights();
  const std::size_t length = records.size();
  std::byte* const room = room_in(gathered_, 2 * length * operand.bytes);
  const std::byte* stored = side_by_side(layout.shape, operand, records, room);
  if (operand.swap_bytes) {
    byte_swapper(operand.bytes, set_)(stored, length, room + length * operand.bytes);
    stored = room + length * operand.bytes;
  }
  double* const weights = room_in(weights_, length);
  to_doubles(stored, operand.type, set_, {weights, length});
  std::uint8_t* const counted = room_in(counted_, length);
  find_unmasked(layout, records, counted);

  RowSurvey all;
  std::uint64_t* const ranked = room_in(wide_keys_, length);
  std::size_t count = 0;
  for (std::size_t index = 0; index < length; ++index) {
    ranked[count] = keys[index];
    weights[count] = weights[index];
    if (counted[index] != 0)
      count += all.add(keys[index] > rule.keys.last_number, weights[index], rule.nans) ? 1U : 0U;
  }
  RowTally tally = all.tally(rule);
  const bool has_rank = tally == RowTally::none && rule.ranked(all.values, all.nans) > 0;
  std::uint64_t* const found = room_in(found_keys_, wanted_->count);
  if (has_rank &&
      !weighted_.select({ranked, count}, {weights, count}, all.greatest, sorted_q_, found))
    tally = RowTally::doubtful;
  ++tallies_[static_cast<Cell>(tally)];
  for (const std::uint64_t* next = found; const std::uint32_t quantile : by_size_) {
    const auto key = static_cast<Bits>(*next++);
    rule.store(results_, quantile * wanted_->rows + row, key, key, has_rank ? 0 : NAN);
  }
}

void RowSelector::find_ranks(std::uint64_t ranked, std::uint32_t rank) {
  if (std::exchange(ranked_, ranked) == ranked && rank == RaggedRow::by_rule) return;
  positions_.resize(wanted_->count);
  ranks_.clear();
  for (const std::uint32_t quantile : by_size_) {
    const Position own = positions_[quantile] = wanted_->position(quantile, ranked, rank);
    ranks_.insert(ranks_.end(),
                  {static_cast<std::uint32_t>(own.low), static_cast<std::uint32_t>(own.high)});
  }
  if (!std::ranges::is_sorted(ranks_)) std::ranges::sort(ranks_);
  for (Position& own : positions_) {
    for (std::uint64_t* const end : {&own.low, &own.high})
      *end = static_cast<std::uint64_t>(std::ranges::lower_bound(ranks_, *end) - ranks_.begin());
  }
}

template <class Bits>
void RowSelector::select(std::uint64_t row, std::size_t keys, std::uint64_t ranked,
                         Room<Bits>& room) {
  find_ranks(ranked, wanted_->ragged != nullptr ? wanted_->ragged[row].rank : RaggedRow::by_rule);
  Bits* const found = room_in(room.found, ranks_.size());
  if (ranked > 0) room.selector.select({room.keys.data(), keys}, ranks_, found);
  for (std::uint32_t quantile = 0; quantile < wanted_->count; ++quantile) {
    const auto [low, high, gamma] = positions_[quantile];
    wanted_->rule.store(results_, quantile * wanted_->rows + row, found[low], found[high], gamma);
  }
}

}  // namespace cohist::kernels::cpu
