#include "kernels/cpu/record_counter.hpp"

#include <algorithm>
#include <bit>
#include <mutex>
#include <utility>

#include "kernels/cpu/gather.hpp"

namespace cohist::kernels::cpu {
namespace {

using support::Range;

// Just over 1024 x 2048 bins: 8 MiB of counts or 32 MiB of plain sums for each thread.
constexpr Cell max_table_cells = (1U << 21) + 4;

// Larger Sums get 64 MiB for the tables of all threads together.
constexpr std::uint64_t max_words_of_all_tables = 1 << 23;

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
  start_stages(layout, setup.instruction_set);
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
}

void RecordCounter::start_stages(const RecordLayout& layout, InstructionSet set) {
  layout_ = &layout;
  indexer_.start(layout, set);
  if (layout.summing != Summing::counts) terms_.start(layout, set);
  if (layout.weighs_values) weigher_.start(layout, set);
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
  const bool one_column = layout.summing == Summing::counts && layout.operand_count() == 1 &&
                          !layout.mixes_rows && layout.axes.front().labels.entries == nullptr;
  if (one_column && pays(setup_.counting.cells) && pays(layout.segment_cells))
    return Route::samples;
  const std::uint64_t all_words =
      std::uint64_t{layout.segment_cells} * layout.cell_words() * threads_;
  const bool is_too_large =
      layout.summing > Summing::integers && all_words > max_words_of_all_tables;
  if (is_too_large || !pays(std::uint64_t{layout.segment_cells} * layout.window.planes))
    return Route::totals;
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
  if (layout_->summing == Summing::counts || flags().empty()) return;
  const std::lock_guard lock(setup_.totals->lock(0));
  add_words(Summing::maxima, flags(), setup_.totals->words() + layout_->words_of_cells());
}

std::span<Cell> RecordCounter::cells_of(Range block, Cell first_cell, bool adds_rows) {
  if (layout_->weighs_values) {
    const std::span cells = weigher_.read(block);
    terms_.read_summands(weigher_.summands.data(), weigher_.keys.data(), cells);
    return cells;
  }
  const std::span cells = indexer_.cells(block);
  if (layout_->summing != Summing::counts)
    terms_.read(indexer_.read(layout_->numbers(), block), cells);
  if (adds_rows) indexer_.add_rows(block, first_cell);
  return cells;
}

template <class WordsAt>
void RecordCounter::add_terms(Range records, const WordsAt& words_at) {
  for_each_block(records, block_samples, [&](Range block) {
    const std::span cells = cells_of(block, 0, layout_->segments > 1 || layout_->mixes_rows);
    terms_.place(cells);
    with_exact_sum_of(layout_->summing, [&]<class Sum>(Sum sum) {
      terms_.add_to<Sum>(cells, [&](Cell cell) { return words_at(sum, cell); });
    });
  });
}

void RecordCounter::add_few(const RecordLayout& layout, InstructionSet set, std::uint64_t* words) {
  start_stages(layout, set);
  if (layout.summing != Summing::counts) {
    return add_terms({0, layout.records()}, [words]<class Sum>(Sum, Cell cell) {
      return words + std::size_t{cell} * words_in<Sum>;
    });
  }
  const Cell masked = cell_of(masked_out, layout.row_bins);
  for_each_block({0, layout.records()}, block_samples, [&](Range block) {
    const std::span cells = cells_of(block, 0, false);
    std::array<bool, block_samples> is_masked;  // NOLINT(*-member-init): only what is set is read
    for (std::size_t index = 0; index < cells.size(); ++index)
      is_masked[index] = cells[index] == masked;
    if (layout.segments > 1 || layout.mixes_rows) indexer_.add_rows(block, 0);
    for (std::size_t index = 0; index < cells.size(); ++index)
      words[cells[index]] += is_masked[index] ? 0U : 1U;
  });
}

std::pair<std::vector<Cell>, std::vector<std::uint64_t>> RecordCounter::list_few(
    const RecordLayout& layout, InstructionSet set) {
  start_stages(layout, set);
  std::vector<Cell> cells;
  std::vector<std::uint64_t> words(layout.records() * cell_words_of(layout.summing));
  const auto bits = static_cast<unsigned>(std::bit_width(layout.records())) + 1;
  std::vector<Cell> listed_at(std::size_t{1} << bits, no_cell);  // a hash table
  cells.reserve(layout.records());
  add_terms({0, layout.records()}, [&]<class Sum>(Sum, Cell cell) {
    std::size_t entry = cell * 0x9e3779b1U >> (32 - bits);
    while (listed_at[entry] != no_cell && cells[listed_at[entry]] != cell)
      entry = (entry + 1) & (listed_at.size() - 1);
    if (listed_at[entry] == no_cell) {
      listed_at[entry] = static_cast<Cell>(cells.size());
      cells.push_back(cell);
    }
    return &words[std::size_t{listed_at[entry]} * words_in<Sum>];
  });
  words.resize(cells.size() * cell_words_of(layout.summing));
  return {std::move(cells), std::move(words)};
}

void RecordCounter::open(std::uint64_t segment) {
  close();
  segment_ = segment;
  unflushed_ = 0;
  setup_.map = {static_cast<Cell>(segment * layout_->segment_cells)};
  if (route_ == Route::samples) {
    setup_.map.slot_of_cell = layout_->axes.front().slot_of_cell;
    samples_.start(setup_, thread_);
  } else if (route_ == Route::counts) {
    counts_.reset(layout_->segment_cells);
  } else {
    sums_.reset(*layout_);
  }
}

void RecordCounter::close() {
  if (!std::exchange(segment_, std::nullopt)) return;
  if (route_ == Route::samples) {
    samples_.finish();
  } else if (route_ == Route::counts) {
    counts_.flush(*setup_.totals, setup_.map, thread_);
  } else {
    sums_.flush(*setup_.totals, setup_.map.first, thread_);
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
  const std::span cells = cells_of(block, setup_.map.first, layout_->mixes_rows);
  if (route_ == Route::sums) return sums_.add(terms_, cells);
  counts_.add_cells(cells.data(), cells.size(), loops_, Prefetcher(gathered_.data(), 0, 0));
}

void RecordCounter::add_to_totals(Range records, bool alone) {
  if (records.empty()) return;
  Totals& totals = *setup_.totals;
  if (!alone && unflushed_ + records.size() > setup_.capacity) flush_cache();
  if (!alone && !std::exchange(cache_is_used_, true)) {
    unflushed_ = 0;
    layout_->summing == Summing::counts
        ? cache_.reset()
        : with_exact_sum_of(layout_->summing, [this]<class Sum>(Sum) {
            std::get<SumCache<Sum>>(sum_caches_).reset();
          });
  }
  unflushed_ += alone ? 0 : records.size();
  if (layout_->summing == Summing::counts) {
    return for_each_block(records, block_samples, [&](Range block) {
      const std::span cells = cells_of(block, 0, layout_->segments > 1 || layout_->mixes_rows);
      for (std::size_t index = 0; alone && index < cells.size(); ++index)
        ++totals.words()[cells[index]];
      for (std::size_t index = 0; !alone && index < cells.size(); ++index)
        cache_.add(cells[index], 1, totals);
    });
  }
  if (alone) {
    return add_terms(records, [words = totals.words()]<class Sum>(Sum, Cell cell) {
      return words + std::size_t{cell} * words_in<Sum>;
    });
  }
  add_terms(records, [&]<class Sum>(Sum, Cell cell) {
    return std::get<SumCache<Sum>>(sum_caches_).words_at(cell, totals);
  });
}

void RecordCounter::flush_cache() {
  if (!std::exchange(cache_is_used_, false)) return;
  if (layout_->summing == Summing::counts) return cache_.flush(*setup_.totals);
  with_exact_sum_of(layout_->summing, [this]<class Sum>(Sum) {
    std::get<SumCache<Sum>>(sum_caches_).flush(*setup_.totals);
  });
}

}  // namespace cohist::kernels::cpu
