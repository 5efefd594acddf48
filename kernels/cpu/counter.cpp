#include "kernels/cpu/counter.hpp"

#include <algorithm>
#include <cstring>

namespace cohist::kernels::cpu {
namespace {

// Underflow, 256 bins, overflow and NaN.
constexpr Cell max_cells_as_bytes = 259;

bool all_equal(const std::byte* samples, std::size_t count, std::size_t sample_bytes) {
  return std::memcmp(samples, samples + sample_bytes, (count - 1) * sample_bytes) == 0;
}

/// The two stages of a block each fetch half of a later block, so that the memory is always busy.
struct Prefetchers {
  Prefetchers(const std::byte* samples, std::size_t count, std::size_t sample_bytes)
      : whole(samples, std::max(count * sample_bytes, page_bytes), sample_bytes),
        indexing(whole.at_half_pace()),
        adding(indexing.after(count)) {}

  Prefetcher whole;  ///< for a block that is counted in one stage
  Prefetcher indexing;
  Prefetcher adding;
};

}  // namespace

void Counter::start(const CounterSetup& setup, unsigned thread) {
  if (!finished_) planes_ = {};  // the last run failed half-way
  finished_ = false;
  setup_ = setup;
  thread_ = thread;
  loops_ = block_loops(setup.counting.binner, setup.instruction_set);
  uses_planes_ = setup.instruction_set == InstructionSet::avx512 && setup.private_table &&
                 setup.counting.cells <= max_cells_as_bytes &&
                 (setup.counting.sample_bytes == 1 || loops_.to_bytes != nullptr);
  uses_hot_range_ = setup.instruction_set == InstructionSet::avx512 && setup.private_table &&
                    setup.counting.sample_bytes == 2 && !setup.counting.swap_bytes && !uses_planes_;
  unflushed_ = 0;
  if (setup_.private_table) {
    table_.reset(setup_.counting.cells);
    hot_range_.reset(setup_.counting.binner, loops_, table_.counters());
  } else {
    cache_.reset();
  }
}

void Counter::count(const std::byte* samples, std::uint64_t count) {
  const Counting& counting = setup_.counting;
  const bool as_bytes = uses_planes_ || (counting.sample_bytes == 1 && setup_.private_table);
  const std::size_t most =
      as_bytes && !counting.swap_bytes ? BitPlanes::batch_bytes : block_samples;
  while (count > 0) {
    const bool is_hot =
        uses_hot_range_ && count >= HotRange::batch_samples && hot_range_.takes(samples);
    const std::size_t block =
        is_hot ? HotRange::batch_samples : std::min<std::uint64_t>(count, most);
    if (unflushed_ + block > setup_.capacity) {
      finish();
      start(setup_, thread_);
    }
    unflushed_ += block;
    is_hot ? count_blocks(hot_range_.count(samples)) : count_block(samples, block);
    samples += block * counting.sample_bytes;
    count -= block;
  }
}

void Counter::count_blocks(std::span<const std::uint16_t> shorts) {
  for (std::size_t done = 0; done < shorts.size(); done += block_samples) {
    count_block(std::as_bytes(shorts.subspan(done)).data(),
                std::min(shorts.size() - done, block_samples));
  }
}

void Counter::count_block(const std::byte* samples, std::size_t count) {
  const Counting& counting = setup_.counting;
  const std::size_t size = counting.sample_bytes;
  Prefetchers ahead(samples, count, size);
  if (setup_.private_table && all_equal(samples, count, size)) {
    ahead.indexing.pass(2 * count);
    loops_.to_cells(counting.binner, in_native_order(samples, 1), 1, cells_.data(), ahead.indexing);
    table_.counters()[cells_[0]] += static_cast<std::uint32_t>(count);
    return;
  }
  if (size == 1 && setup_.private_table) {
    return uses_planes_ ? planes_.count(samples, count, table_.counters(), ahead.indexing)
                        : table_.add_bytes(samples, count);
  }
  samples = in_native_order(samples, count);
  if (loops_.cell_offset != nullptr && setup_.private_table && !uses_planes_ &&
      table_.takes_shorts(samples, count)) {
    if (const std::optional offset = loops_.cell_offset(counting.binner, samples, count))
      return table_.add_shorts(samples, count, *offset, setup_.instruction_set, ahead.whole);
  }
  std::size_t done = 0;
  if (uses_planes_) {
    done = loops_.to_bytes(counting.binner, samples, count, bytes_.data(), ahead.indexing);
    planes_.count(bytes_.data(), done, table_.counters() + 1, ahead.adding.at_half_pace());
  } else if (loops_.count_guesses != nullptr && setup_.private_table && table_.has_copies()) {
    done = loops_.count_guesses(counting.binner, samples, count, cells_.data(), table_.copies(),
                                ahead.whole);
  }
  for (; done < count; done += block_samples) {
    const std::size_t part = std::min(count - done, block_samples);
    loops_.to_cells(counting.binner, samples + done * size, part, cells_.data(),
                    ahead.indexing.after(done));
    if (setup_.private_table) {
      table_.add_cells(cells_.data(), part, loops_, ahead.adding.after(done));
    } else {
      for (const Cell cell : std::span(cells_).first(part)) cache_.add(cell, 1, *setup_.totals);
    }
  }
}

const std::byte* Counter::in_native_order(const std::byte* samples, std::size_t count) {
  if (!setup_.counting.swap_bytes) return samples;
  loops_.swap_bytes(samples, count, swapped_.data());
  return swapped_.data();
}

void Counter::finish() {
  if (uses_planes_) {
    planes_.drain(table_.counters() + (setup_.counting.sample_bytes == 1 ? 0 : 1));
  }
  if (setup_.private_table) {
    hot_range_.drain();
    table_.flush(*setup_.totals, setup_.map, thread_);
  } else {
    cache_.flush(*setup_.totals);
  }
  finished_ = true;
}

void count_few(const Counting& counting, InstructionSet set, const std::byte* samples,
               std::size_t count, std::span<const Cell> slot_of_cell,
               std::uint64_t* slots) noexcept {
  const BlockLoops loops = block_loops(counting.binner, set);
  // NOLINTBEGIN(*-member-init): clearing these would take longer than the count
  alignas(64) std::array<std::byte, block_samples * 8> swapped;
  alignas(64) std::array<Cell, block_samples> cells;
  // NOLINTEND(*-member-init)
  for (std::size_t done = 0; done < count; done += block_samples) {
    const std::size_t size = std::min(count - done, block_samples);
    const std::byte* block = samples + done * counting.sample_bytes;
    if (counting.swap_bytes) loops.swap_bytes(block, size, swapped.data());
    loops.to_cells(counting.binner, counting.swap_bytes ? swapped.data() : block, size,
                   cells.data(), Prefetcher(block, page_bytes, 0));
    for (const Cell cell : std::span(cells).first(size)) {
      ++slots[slot_of_cell.empty() ? cell : slot_of_cell[cell]];
    }
  }
}

}  // namespace cohist::kernels::cpu
