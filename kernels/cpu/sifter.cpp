#include "kernels/cpu/sifter.hpp"

#include <algorithm>
#include <bit>

#include "kernels/cpu/targets.hpp"

namespace cohist::kernels::cpu {
namespace {

// The samples to handle between two requests to the prefetcher.
constexpr std::size_t group_samples = 128;

// As many brackets as AVX2's registers hold, each with its first key, width and count.
constexpr unsigned brackets_at_once = 4;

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

/// For some brackets from `first` on: sets the byte in `hits` of each sample that is in one, and
/// adds to `below` how many are under each.
template <class Bits>
void compare(const FewBrackets& sieve, unsigned first, const std::byte* __restrict samples,
             std::size_t count, std::byte* __restrict hits, std::uint64_t* __restrict below,
             Prefetcher ahead) {
  const SortKeys order = sieve.keys;
  std::array<Bits, brackets_at_once> starts{};
  std::array<Bits, brackets_at_once> widths{};
  for (unsigned one = 0; one < brackets_at_once; ++one) {
    starts[one] = static_cast<Bits>(sieve.brackets[first + one].first);
    widths[one] = static_cast<Bits>(sieve.widths[first + one]);
  }
  static_assert(group_samples <= 0xff && brackets_at_once == 4);
  for (std::size_t done = 0; done < count; done += group_samples) {
    ahead.pass(group_samples);
    const std::size_t end = std::min(count, done + group_samples);
    Bits under = 0;  // a byte for each bracket, since g++ 14 vectorises four separate sums badly
    for (std::size_t index = done; index < end; ++index) {
      const Bits key = order.key(load<Bits>(samples, index));
      Bits hit = 0;
      Bits ones = 0;
#pragma GCC unroll 4
      for (unsigned from_last = 0; from_last < brackets_at_once; ++from_last) {
        // The brackets are in order, so a key that is under one is under the later ones too.
        const unsigned one = brackets_at_once - 1 - from_last;
        ones = key < starts[one] ? 0x01010101U << 8 * one : ones;
        hit |= static_cast<Bits>(key - starts[one]) < widths[one] ? 1U : 0U;
      }
      under += ones;
      hits[index] |= static_cast<std::byte>(hit);
    }
    for (unsigned one = 0; one < brackets_at_once; ++one) below[one] += under >> 8 * one & 0xff;
  }
}

/// ValueStage::bucket_cell() a bracket at a time, for one group with few. That is vectorised.
void find_cells_in(Bracket bracket, Cell group, const Cell* __restrict groups,
                   const std::uint64_t* __restrict keys, std::size_t count,
                   Cell* __restrict cells) {
  for (std::size_t index = 0; index < count; ++index)
    cells[index] &= bracket.cell(keys[index]) | (groups[index] == group ? 0 : no_cell);
}

/// Calls visit(index) for each byte that is 1. The others are 0, and are passed over 64 at a time.
template <class Visit>
void for_each_hit(const std::array<std::byte, block_samples>& hits, const Visit& visit) {
  static_assert(std::endian::native == std::endian::little);
  for (std::size_t first = 0; first < hits.size(); first += 64) {
    std::uint64_t bits = 0;
    for (std::size_t word = 0; word < 8; ++word) {  // the product has a bit of each byte on top
      bits |= load<std::uint64_t>(&hits[first], word) * 0x0102040810204080 >> 56 << 8 * word;
    }
    for (; bits != 0; bits &= bits - 1)
      visit(first + static_cast<std::size_t>(std::countr_zero(bits)));
  }
}

}  // namespace

void Sifter::start(const Setup& setup, unsigned thread) {
  setup_ = setup;
  thread_ = thread;
  if (setup.layout != nullptr) indexer_.start(*setup.layout, setup.instruction_set);
  if (setup.route == Route::table) table_.assign(setup.words, 0);
  if (setup.route == Route::cache) cache_.reset();
}

template <class Loop>
void Sifter::with_route(const Loop& loop) {
  Totals& totals = *setup_.totals;
  if (setup_.route == Route::cache)
    return loop(
        [&](Cell cell, const Bucket& bucket) { add_sum(cache_.words_at(cell, totals), bucket); });
  std::uint64_t* const words = setup_.route == Route::table ? table_.data() : totals.words();
  loop([words](Cell cell, const Bucket& bucket) {
    add_sum(words + std::size_t{cell} * words_in<Bucket>, bucket);
  });
}

void Sifter::add_records(support::Range records) {
  const RecordLayout& layout = *setup_.layout;
  const auto convert = with_bits_of(layout.weights().bytes, [&]<class Bits>(Bits) {
    return Targets<read_keys<Bits>>::pick(setup_.instruction_set);
  });
  for (std::uint64_t first = records.begin; first < records.end; first += block_samples) {
    const support::Range block{first, std::min(first + block_samples, records.end)};
    const std::span groups(indexer_.cells(block), block.size());
    if (layout.mixes_rows) indexer_.add_rows(block, 0);
    const Indexer::Elements stored = indexer_.read(layout.weights(), block);
    convert(layout.values.keys, stored.data, block.size(), keys_.data(), stored.ahead);
    add_buckets(groups);
  }
}

/// Finding all cells first keeps the searches from waiting for the additions.
void Sifter::add_buckets(std::span<const Cell> groups) {
  const RecordLayout& layout = *setup_.layout;
  const ValueStage stage = layout.values;
  const std::size_t count = groups.size();
  const Cell only_group = cell_of(0, 1);
  const std::span brackets(stage.brackets, stage.first_bracket[layout.segment_cells]);
  if (layout.row_bins == 1 && !layout.mixes_rows && brackets.size() <= FewBrackets::most) {
    cells_.fill(no_cell);
    for (const Bracket& bracket : brackets) {
      Targets<find_cells_in>::pick(setup_.instruction_set)(bracket, only_group, groups.data(),
                                                           keys_.data(), count, cells_.data());
    }
  } else {
    for (std::size_t index = 0; index < count; ++index)
      cells_[index] = stage.bucket_cell(groups[index], keys_[index]);
  }
  hits_.fill({});
  for (std::size_t index = 0; index < count; ++index)
    hits_[index] = static_cast<std::byte>(cells_[index] != no_cell);
  with_route([&](const auto& add) {
    for_each_hit(hits_, [&](std::size_t index) { add(cells_[index], Bucket::of(keys_[index])); });
  });
}

void Sifter::sift(const FewBrackets& sieve, const std::byte* samples, std::uint64_t count) {
  for (std::uint64_t done = 0; done < count; done += block_samples) {
    const std::size_t size = std::min<std::uint64_t>(count - done, block_samples);
    const std::byte* const block = samples + done * sieve.sample_bytes;
    sieve.sample_bytes == 8 ? sift_block<std::uint64_t>(sieve, block, size)
                            : sift_block<std::uint32_t>(sieve, block, size);
  }
}

template <class Bits>
void Sifter::sift_block(const FewBrackets& sieve, const std::byte* samples, std::size_t count) {
  Prefetcher ahead(samples, block_samples * sizeof(Bits), sizeof(Bits));
  if (sieve.swap_bytes) {
    byte_swapper(sizeof(Bits), setup_.instruction_set)(samples, count, swapped_.data());
    samples = swapped_.data();
  }
  std::array<std::uint64_t, FewBrackets::most> below{};
  hits_.fill({});
  for (unsigned first = 0; first < sieve.count; first += brackets_at_once) {
    Targets<compare<Bits>>::pick(setup_.instruction_set)(sieve, first, samples, count, hits_.data(),
                                                         &below[first], ahead);
    ahead = Prefetcher(samples, 0, 0);
  }
  with_route([&](const auto& add) {
    for (unsigned index = 0; index < sieve.count; ++index)
      add(sieve.first_below_cell + index, Bucket{below[index], 0, 0});
    for_each_hit(hits_, [&](std::size_t index) {
      const Bits key = sieve.keys.key(load<Bits>(samples, index));
      // Only a sample that another thread has just overwritten can be in no bracket.
      if (const Cell cell = sieve.cell(key); cell != no_cell) add(cell, Bucket::of(key));
    });
  });
}

void Sifter::finish() {
  Totals& totals = *setup_.totals;
  if (setup_.route == Route::table) totals.add_sums(table_, Summing::buckets, 0, thread_);
  if (setup_.route == Route::cache) cache_.flush(totals);
}

}  // namespace cohist::kernels::cpu
