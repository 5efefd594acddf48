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
  unflushed_ = 0;
  if (setup_.private_table) {
    table_.reset(setup_.counting.cells);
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
    const std::size_t block = std::min<std::uint64_t>(count, most);
    if (unflushed_ + block > setup_.capacity) {
      finish();
      start(setup_, thread_);
    }
    unflushed_ += block;
    count_block(samples, block);
    samples += block * counting.sample_bytes;
    count -= block;
  }
}

void Counter::count_block(const std::byte* samples, std::size_t count) {
  const Counting& counting = setup_.counting;
  const double size = counting.sample_bytes;
  // Indexing fetches the first half of a later block and incrementing the second, so that the
  // memory is busy all the time.
  const std::size_t bytes = count * counting.sample_bytes;
  const std::size_t distance = std::max(bytes, page_bytes);
  const Prefetcher first(samples, distance, size / 2);
  const Prefetcher second(samples, distance + bytes / 2, size / 2);
  const Prefetcher second_in_two_passes(samples, distance + bytes / 2, size / 4);
  if (setup_.private_table && all_equal(samples, count, counting.sample_bytes)) {
    Prefetcher(samples, distance, size).pass(count);
    const std::size_t one = counting.sample_bytes;
    std::copy_n(samples, one, swapped_.begin());
    if (counting.swap_bytes) std::reverse(swapped_.begin(), swapped_.begin() + one);
    loops_.to_cells(counting.binner, swapped_.data(), 1, cells_.data(), first);
    table_.counters()[cells_[0]] += static_cast<std::uint32_t>(count);
    return;
  }
  if (counting.sample_bytes == 1 && setup_.private_table) {
    return uses_planes_ ? planes_.count(samples, count, table_.counters(), first)
                        : table_.add_bytes(samples, count);
  }
  if (counting.swap_bytes) {
    loops_.swap_bytes(samples, count, swapped_.data());
    samples = swapped_.data();
  }
  std::size_t done = 0;
  if (uses_planes_) {
    done = loops_.to_bytes(counting.binner, samples, count, bytes_.data(), first);
    planes_.count(bytes_.data(), done, table_.counters() + 1, second_in_two_passes);
  }
  for (; done < count; done += block_samples) {
    count_cells(samples + done * counting.sample_bytes, std::min(count - done, block_samples),
                first, second);
  }
}

void Counter::count_cells(const std::byte* samples, std::size_t count, Prefetcher first,
                          Prefetcher second) {
  loops_.to_cells(setup_.counting.binner, samples, count, cells_.data(), first);
  if (setup_.private_table) return table_.add_cells(cells_.data(), count, loops_, second);
  for (const Cell cell : std::span(cells_).first(count)) cache_.add(cell, *setup_.totals);
}

void Counter::finish() {
  if (uses_planes_) {
    planes_.drain(table_.counters() + (setup_.counting.sample_bytes == 1 ? 0 : 1));
  }
  if (setup_.private_table) {
    table_.flush(*setup_.totals, thread_);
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
