#include "kernels/cpu/record_counter.hpp"

#include <algorithm>
#include <utility>

#include "kernels/cpu/gather.hpp"

namespace cohist::kernels::cpu {
namespace {

using support::Range;

// Just over 1024 x 2048 bins: 8 MiB of counts or 32 MiB of sums for each thread.
constexpr Cell max_table_cells = (1U << 21) + 4;

// A shorter segment does not repay clearing and adding up even a small table.
constexpr std::uint64_t least_table_records = 2048;

// With longer segments a claim holds few whole segments, and without a table most additions would
// be atomic.
constexpr std::uint64_t long_segment_records = 32768;

template <class Visit>
void for_each_block(Range records, std::uint64_t size, const Visit& visit) {
  for (std::uint64_t first = records.begin; first < records.end; first += size) {
    visit(Range{first, std::min(first + size, records.end)});
  }
}

}  // namespace

void RecordCounter::start(const RecordLayout& layout, const CounterSetup& setup, unsigned thread,
                          unsigned threads) {
  layout_ = &layout;
  const Operand& column = layout.operands.front();
  const AxisStage& axis = layout.axes.front();
  setup_ = setup;
  setup_.counting = {axis.binner, axis.cells, column.bytes, column.swap_bytes};
  setup_.private_table = true;
  thread_ = thread;
  threads_ = threads;
  route_ = choose_route();
  segment_.reset();
  cache_is_used_ = false;
  loops_ = block_loops(axis.binner, setup.instruction_set);
  indexer_.start(layout, setup.instruction_set);
}

RecordCounter::Route RecordCounter::choose_route() const {
  const RecordLayout& layout = *layout_;
  const std::uint64_t records =
      std::min(layout.segment_records.value(), layout.records() / threads_);
  const auto pays = [&](std::uint64_t cells) {
    if (cells > max_table_cells || records < least_table_records) return false;
    return threads_ > 1 && records >= long_segment_records ? cells <= 8 * records
                                                           : 4 * cells <= records;
  };
  const bool one_column = layout.operand_count() == 1 && !layout.mixes_rows;
  if (one_column && pays(setup_.counting.cells) && pays(layout.segment_cells))
    return Route::samples;
  if (!pays(layout.segment_cells)) return Route::totals;
  return layout.summing == Summing::counts ? Route::counts : Route::sums;
}

void RecordCounter::count(Range records, Range claimed) {
  const Divisor& length = layout_->segment_records;
  const auto segment_start = [&](std::uint64_t record) {
    return length.quotient(record) * length.value();
  };
  if (route_ == Route::totals) {
    if (threads_ == 1) return add_to_totals(records, true);
    // A segment that lies wholly in the claim is this thread's alone.
    const std::uint64_t first =
        std::clamp(segment_start(claimed.begin + length.value() - 1), records.begin, records.end);
    const std::uint64_t end = std::clamp(segment_start(claimed.end), first, records.end);
    add_to_totals({records.begin, first}, false);
    add_to_totals({first, end}, true);
    return add_to_totals({end, records.end}, false);
  }
  while (!records.empty()) {
    const std::uint64_t segment = length.quotient(records.begin);
    const Range part{records.begin, std::min(records.end, (segment + 1) * length.value())};
    if (segment != segment_) open(segment);
    if (route_ == Route::samples) {
      add_samples(part);
    } else {
      for_each_block(part, block_samples, [this](Range block) { add_to_table(block); });
    }
    records.begin = part.end;
  }
}

void RecordCounter::finish() {
  close();
  flush_cache();
}

template <class Visit>
void RecordCounter::for_each_record(const Visit& visit) {
  const RecordLayout& layout = *layout_;
  const Cell masked = cell_of(masked_out, layout.row_bins);
  for_each_block({0, layout.records()}, block_samples, [&](Range block) {
    const Cell* const cells = indexer_.cells(block);
    std::array<bool, block_samples> is_masked;  // NOLINT(*-member-init): only what is set is read
    for (std::size_t index = 0; index < block.size(); ++index)
      is_masked[index] = cells[index] == masked;
    if (layout.segments > 1 || layout.mixes_rows) indexer_.add_rows(block, 0);
    const std::uint64_t* const weights =
        layout.summing == Summing::counts ? nullptr : indexer_.weights(block);
    for (std::size_t index = 0; index < block.size(); ++index) {
      if (!is_masked[index]) visit(cells[index], weights, index * sum_words);
    }
  });
}

bool RecordCounter::count_few(const RecordLayout& layout, InstructionSet set,
                              const SlotsToAddTo& slots) {
  layout_ = &layout;
  indexer_.start(layout, set);
  std::uint64_t* const words = slots.words;
  using Words = const std::uint64_t*;
  if (layout.summing == Summing::counts) {
    for_each_record([&](Cell cell, Words, std::size_t) { ++words[cell]; });
    return true;
  }
  if (layout.summing == Summing::reals) {
    const auto add = [](std::uint64_t& word, std::uint64_t added) {
      word = same_bits<std::uint64_t>(same_bits<double>(word) + same_bits<double>(added));
    };
    for_each_record([&](Cell cell, Words weights, std::size_t at) {
      add(words[cell], weights[at]);
      if (slots.squares_offset > 0) add(words[slots.squares_offset + cell], weights[at + 1]);
    });
    return true;
  }
  bool all_fit = true;
  for_each_record([&](Cell cell, Words weights, std::size_t at) {
    IntegerSum sum = IntegerSum::of(words[cell], slots.integer_type);
    sum += load_sum<IntegerSum>(weights + at);
    all_fit = all_fit && IntegerSum::of(sum.low, slots.integer_type).high == sum.high;
    words[cell] = sum.low;
  });
  if (!all_fit)
    for_each_record([&](Cell cell, Words weights, std::size_t at) { words[cell] -= weights[at]; });
  return all_fit;
}

void RecordCounter::open(std::uint64_t segment) {
  close();
  segment_ = segment;
  unflushed_ = 0;
  setup_.window = {static_cast<Cell>(segment * layout_->segment_cells)};
  if (route_ == Route::samples) {
    setup_.window.slot_of_cell = layout_->axes.front().slot_of_cell;
    samples_.start(setup_, thread_);
  } else if (route_ == Route::counts) {
    counts_.reset(layout_->segment_cells);
  } else {
    sums_.reset(layout_->segment_cells, layout_->summing);
  }
}

void RecordCounter::close() {
  if (!std::exchange(segment_, std::nullopt)) return;
  if (route_ == Route::samples) {
    samples_.finish();
  } else if (route_ == Route::counts) {
    counts_.flush(*setup_.totals, setup_.window, thread_);
  } else {
    sums_.flush(*setup_.totals, setup_.window.first, thread_);
  }
}

void RecordCounter::add_samples(Range records) {
  const Operand& column = layout_->operands.front();
  for_each_block(
      records, column.dense ? records.size() : gathered_.size() / column.bytes, [&](Range block) {
        samples_.count(side_by_side(layout_->shape, column, block, gathered_.data()), block.size());
      });
}

void RecordCounter::add_to_table(Range block) {
  if (unflushed_ + block.size() > setup_.capacity) open(*segment_);
  unflushed_ += block.size();
  Cell* const cells = indexer_.cells(block);
  if (layout_->mixes_rows) indexer_.add_rows(block, setup_.window.first);
  if (route_ == Route::sums) return sums_.add(cells, indexer_.weights(block), block.size());
  counts_.add_cells(cells, block.size(), loops_, Prefetcher(gathered_.data(), 0, 0));
}

void RecordCounter::add_to_totals(Range records, bool alone) {
  for_each_block(records, block_samples, [&](Range block) {
    const std::span<const Cell> cells(indexer_.cells(block), block.size());
    if (layout_->segments > 1 || layout_->mixes_rows) indexer_.add_rows(block, 0);
    if (layout_->summing == Summing::counts) {
      return add_to_totals(cells, alone, [](std::size_t) { return std::uint32_t{1}; });
    }
    const std::uint64_t* const weights = indexer_.weights(block);
    with_weight_sum_of(layout_->summing, [&]<class Sum>(Sum) {
      add_to_totals(cells, alone, [weights](std::size_t index) {
        return load_sum<Sum>(weights + index * sum_words);
      });
    });
  });
}

template <class AmountOf>
void RecordCounter::add_to_totals(std::span<const Cell> cells, bool alone,
                                  const AmountOf& amount_of) {
  using Amount = decltype(amount_of(0));
  Totals& totals = *setup_.totals;
  if (alone) {
    std::uint64_t* const words = totals.words_of<Amount>(0);
    for (std::size_t index = 0; index < cells.size(); ++index) {
      if constexpr (std::is_integral_v<Amount>) {
        ++words[cells[index]];
      } else {
        add_sum(words + std::size_t{cells[index]} * sum_words, amount_of(index));
      }
    }
    return;
  }
  auto& cache = std::get<CellCache<Amount>>(caches_);
  if (unflushed_ + cells.size() > setup_.capacity) flush_cache();
  if (!std::exchange(cache_is_used_, true)) {
    cache.reset();
    unflushed_ = 0;
  }
  unflushed_ += cells.size();
  for (std::size_t index = 0; index < cells.size(); ++index)
    cache.add(cells[index], amount_of(index), totals);
}

void RecordCounter::flush_cache() {
  if (!std::exchange(cache_is_used_, false)) return;
  if (layout_->summing == Summing::counts) return std::get<0>(caches_).flush(*setup_.totals);
  with_weight_sum_of(layout_->summing, [&]<class Sum>(Sum) {
    std::get<CellCache<Sum>>(caches_).flush(*setup_.totals);
  });
}

}  // namespace cohist::kernels::cpu
