#include "kernels/cpu/sifter.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "kernels/cpu/targets.hpp"

namespace cohist::kernels::cpu {
namespace {

// The samples to handle between two requests to the prefetcher.
constexpr std::size_t group_samples = 128;

// As many brackets as AVX2's registers hold, each with its first key, width and count.
constexpr unsigned brackets_at_once = 4;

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

}  // namespace

void Sifter::start(const Setup& setup, unsigned thread) {
  setup_ = setup;
  thread_ = thread;
  if (setup.layout != nullptr) reader_.start(*setup.layout, setup.instruction_set);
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

/// Finding all cells first keeps the searches from waiting for the additions.
void Sifter::add_records(support::Range records) {
  for (std::uint64_t first = records.begin; first < records.end; first += block_samples) {
    const support::Range block{first, std::min(first + block_samples, records.end)};
    const Cell* const cells = reader_.read(block);
    Hits hits{};
    for (std::size_t index = 0; index < block.size(); ++index)
      hits[index] = static_cast<std::byte>(cells[index] != no_cell);
    with_route([&](const auto& add) {
      for_each_hit(hits,
                   [&](std::size_t index) { add(cells[index], Bucket::of(reader_.keys[index])); });
    });
  }
}

void Sifter::sift(const FewBrackets& sieve, const std::byte* samples, std::uint64_t count) {
  for (std::uint64_t done = 0; done < count; done += block_samples) {
    const std::size_t size = std::min<std::uint64_t>(count - done, block_samples);
    const std::byte* const block = samples + done * sieve.sample_bytes;
    sieve.sample_bytes == 8 ? sift_block<std::uint64_t>(sieve, block, size)
                            : sift_block<std::uint32_t>(sieve, block, size);
    if (kept_count_ >= kept_at_once) keep(sieve);
  }
  keep(sieve);
}

void Sifter::keep(const FewBrackets& sieve) {
  const std::size_t count = std::exchange(kept_count_, 0);
  if (sieve.kept.values == nullptr || count == 0) return;
  const std::uint64_t first = support::system_fetch_add(*setup_.kept_count, count);
  if (first + count > sieve.kept.room) return;
  std::copy_n(kept_.data(), count * sieve.sample_bytes,
              sieve.kept.values + first * sieve.sample_bytes);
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
  std::size_t kept = kept_count_;
  with_route([&](const auto& add) {
    for (unsigned index = 0; index < sieve.count; ++index)
      add(sieve.first_below_cell + index, Bucket{below[index], 0, 0});
    for_each_hit(hits_, [&](std::size_t index) {
      const Bits bits = load<Bits>(samples, index);
      const Bits key = sieve.keys.key(bits);
      std::memcpy(&kept_[kept++ * sizeof bits], &bits, sizeof bits);
      // Only a sample that another thread has just overwritten can be in no bracket.
      if (const Cell cell = sieve.cell(key); cell != no_cell) add(cell, Bucket::of(key));
    });
  });
  kept_count_ = kept;
}

void Sifter::finish() {
  Totals& totals = *setup_.totals;
  if (setup_.route == Route::table) totals.add_sums(table_, Summing::buckets, 0, thread_);
  if (setup_.route == Route::cache) cache_.flush(totals);
}

}  // namespace cohist::kernels::cpu
