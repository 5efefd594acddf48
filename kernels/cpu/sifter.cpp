#include "kernels/cpu/sifter.hpp"

#include <algorithm>
#include <bit>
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

/// Appends the samples that are hits to `kept`, and returns its new end.
template <class Bits>
Bits* keep_hits(const Hits& hits, const std::byte* samples, Bits* kept) {
  constexpr std::size_t usual_hits = 4;  // they are copied anyway, which spares a doubtful branch
  for (std::size_t first = 0; first < hits.size(); first += 64) {
    std::uint64_t bits = bits_of_hits(hits, first);
    Bits* const end = kept + std::popcount(bits);
    const auto copy_next = [&] {
      *kept++ = load<Bits>(
          samples, bits == 0 ? 0 : first + static_cast<std::size_t>(std::countr_zero(bits)));
      bits &= bits - 1;
    };
    for (std::size_t turn = 0; turn < usual_hits; ++turn) copy_next();
    while (kept < end) copy_next();
    kept = end;
  }
  return kept;
}

/// FewBrackets::cell() for one bracket, and so with vectors.
template <class Bits>
void find_cells(const FewBrackets* sieve, unsigned number, const Bits* __restrict samples,
                std::size_t count, Cell* __restrict cells) {
  using Real = std::conditional_t<sizeof(Bits) == 4, float, double>;
  const SortKeys order = sieve->keys;
  const Bracket bracket = sieve->brackets[number];
  const double scale = sieve->scales[number];
  const double origin = sieve->origins[number];
  for (std::size_t index = 0; scale == 0 && index < count; ++index)
    cells[index] &= bracket.cell(order.key(samples[index]));
  for (std::size_t index = 0; scale != 0 && index < count; ++index) {
    const bool is_inside = static_cast<Bits>(order.key(samples[index]) - bracket.first) <=
                           static_cast<Bits>(bracket.last - bracket.first);
    const double value = is_inside ? same_bits<Real>(samples[index]) : origin;
    cells[index] &=
        FewBrackets::cell_by_value(bracket, value, origin, scale) | (is_inside ? 0 : no_cell);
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
    const std::span cells = reader_.read(block);
    Hits hits{};
    for (std::size_t index = 0; index < cells.size(); ++index)
      hits[index] = static_cast<std::byte>(cells[index] != no_cell);
    with_route([&](const auto& add) {
      for_each_hit(hits,
                   [&](std::size_t index) { add(cells[index], Bucket::of(reader_.keys[index])); });
    });
  }
}

void Sifter::sift(const FewBrackets& sieve, const std::byte* samples, std::uint64_t count) {
  sieve.sample_bytes == 8 ? sift_as<std::uint64_t>(sieve, samples, count)
                          : sift_as<std::uint32_t>(sieve, samples, count);
}

template <class Bits>
void Sifter::sift_as(const FewBrackets& sieve, const std::byte* samples, std::uint64_t count) {
  const InstructionSet set = setup_.instruction_set;
  std::array<std::uint64_t, FewBrackets::most> below{};
  auto* const kept = reinterpret_cast<Bits*>(kept_.data());
  Bits* end = kept;
  for (std::uint64_t done = 0; done < count; done += block_samples) {
    const std::size_t size = std::min<std::uint64_t>(count - done, block_samples);
    const std::byte* block = samples + done * sizeof(Bits);
    Prefetcher ahead(block, block_samples * sizeof(Bits), sizeof(Bits));
    if (sieve.swap_bytes) {
      byte_swapper(sizeof(Bits), set)(block, size, swapped_.data());
      block = swapped_.data();
    }
    hits_.fill({});
    for (unsigned first = 0; first < sieve.count; first += brackets_at_once) {
      Targets<compare<Bits>>::pick(set)(sieve, first, block, size, hits_.data(), &below[first],
                                        ahead);
      ahead = Prefetcher(block, 0, 0);
    }
    end = Targets<keep_hits<Bits>>::pick(set)(hits_, block, end);
    if (std::cmp_greater_equal(end - kept, kept_at_once))
      add_kept<Bits>(sieve, {kept, std::exchange(end, kept)});
  }
  add_kept<Bits>(sieve, {kept, end});
  with_route([&](const auto& add) {
    for (unsigned index = 0; index < sieve.count; ++index)
      add(sieve.first_below_cell + index, Bucket{below[index], 0, 0});
  });
}

template <class Bits>
void Sifter::add_kept(const FewBrackets& sieve, std::span<const Bits> kept) {
  std::fill_n(cells_.begin(), kept.size(), no_cell);
  for (unsigned number = 0; number < sieve.count; ++number) {
    if (sieve.widths[number] > 0)
      Targets<find_cells<Bits>>::pick(setup_.instruction_set)(&sieve, number, kept.data(),
                                                              kept.size(), cells_.data());
  }
  with_route([&, order = sieve.keys](const auto& add) {
    for (std::size_t index = 0; index < kept.size(); ++index) {
      // Only a sample that another thread has just overwritten can be in no bracket.
      if (cells_[index] != no_cell) add(cells_[index], Bucket::of(order.key(kept[index])));
    }
  });
  if (sieve.kept.values == nullptr) return;
  const std::uint64_t first = support::system_fetch_add(*setup_.kept_count, kept.size());
  if (first + kept.size() <= sieve.kept.room)
    std::ranges::copy(kept, reinterpret_cast<Bits*>(sieve.kept.values) + first);
}

void Sifter::finish() {
  Totals& totals = *setup_.totals;
  if (setup_.route == Route::table) totals.add_sums(table_, Summing::buckets, 0, thread_);
  if (setup_.route == Route::cache) cache_.flush(totals);
}

}  // namespace cohist::kernels::cpu
