#include "kernels/cpu/hot_range.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>
#include <utility>

#include "kernels/cpu/prefetch.hpp"
#include "kernels/cpu/targets.hpp"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace cohist::kernels::cpu {
namespace {

// Separating the samples pays from about this share on, as measured on Ice Lake.
constexpr std::size_t least_taken = HotRange::batch_samples * 7 / 10;

// A try that fails costs about as much as counting two blocks.
constexpr unsigned longest_wait = 255;

#ifdef __x86_64__

constexpr auto evens = [] {
  std::array<std::uint8_t, 64> bytes{};
  for (std::size_t byte = 0; byte < 64; ++byte) bytes[byte] = static_cast<std::uint8_t>(2 * byte);
  return bytes;
}();

/// Writes the samples in the range as bytes, and the others as they are. Returns the number of
/// bytes. No store reaches further than the loads have, so the outputs need no spare room.
COHIST_AVX512 std::size_t separate(const std::byte* shorts, std::uint16_t first, std::byte* inside,
                                   std::uint16_t* outside, Prefetcher ahead) {
  const __m512i firsts = _mm512_set1_epi16(static_cast<short>(first));
  const __m512i limits = _mm512_set1_epi16(HotRange::values);
  const __m512i low_bytes = _mm512_loadu_si512(evens.data());
  std::size_t taken = 0;
  for (std::size_t done = 0; done < HotRange::batch_samples; done += 64) {
    ahead.pass(64);
    const __m512i left = _mm512_loadu_si512(shorts + 2 * done);
    const __m512i right = _mm512_loadu_si512(shorts + 2 * done + 64);
    const __m512i left_offsets = _mm512_sub_epi16(left, firsts);
    const __m512i right_offsets = _mm512_sub_epi16(right, firsts);
    const __mmask32 left_out = _mm512_cmpge_epu16_mask(left_offsets, limits);
    const __mmask32 right_out = _mm512_cmpge_epu16_mask(right_offsets, limits);
    const __mmask64 both_in = _knot_mask64(_mm512_kunpackd(right_out, left_out));
    const __m512i bytes = _mm512_permutex2var_epi8(left_offsets, low_bytes, right_offsets);
    _mm512_storeu_si512(inside + taken, _mm512_maskz_compress_epi8(both_in, bytes));
    std::uint16_t* const end = outside + (done - taken);
    _mm512_storeu_si512(end, _mm512_maskz_compress_epi16(left_out, left));
    _mm512_storeu_si512(end + std::popcount(left_out),
                        _mm512_maskz_compress_epi16(right_out, right));
    taken += static_cast<std::size_t>(64 - std::popcount(left_out) - std::popcount(right_out));
  }
  return taken;
}

#else

/// Never used, as HotRange is only for AVX-512.
std::size_t separate(const std::byte* shorts, std::uint16_t, std::byte*, std::uint16_t* outside,
                     Prefetcher) {
  std::memcpy(outside, shorts, HotRange::batch_samples * sizeof *outside);
  return 0;
}

#endif

}  // namespace

void HotRange::reset(const AnyBinner& binner, const BlockLoops& loops, std::uint32_t* counters) {
  binner_ = &binner;
  loops_ = &loops;
  counters_ = counters;
  is_paying_ = false;
  blocks_to_wait_ = last_wait_ = 0;
  if (!std::exchange(holds_counts_, false)) return;
  planes_ = {};  // the last run failed half-way
  counts_ = {};
}

/// Centres the range on a few probes, if three quarters of them fit into it.
bool HotRange::move_to(const std::byte* shorts) {
  const auto origin = load<std::uint16_t>(shorts, 0);
  std::array<std::int16_t, 16> probes{};
  for (std::size_t probe = 0; probe < probes.size(); ++probe) {
    const auto bits = load<std::uint16_t>(shorts, probe * (block_samples / probes.size() + 1));
    probes[probe] = static_cast<std::int16_t>(bits - origin);
  }
  std::ranges::sort(probes);
  const int low = probes[2];
  const int high = probes[13];
  // Blocks of a single value have a quicker way.
  if (high - low >= values || probes.front() == probes.back()) {
    back_off();
    return false;
  }
  drain();
  first_ = static_cast<std::uint16_t>(origin + (low + high - values) / 2);
  return true;
}

void HotRange::back_off() {
  blocks_to_wait_ = last_wait_ = std::min(2 * last_wait_ + 3, longest_wait);
}

std::span<const std::uint16_t> HotRange::count(const std::byte* shorts) {
  const Prefetcher ahead(shorts, batch_samples * sizeof(std::uint16_t), 1);
  const std::size_t taken = separate(shorts, first_, inside_.data(), outside_.data(), ahead);
  holds_counts_ = true;
  planes_.count(inside_.data(), taken, counts_.data(), ahead.after(batch_samples).at_half_pace());
  is_paying_ = taken >= least_taken;
  if (is_paying_) {
    last_wait_ = last_wait_ * 7 / 8;
  } else {
    back_off();
  }
  return std::span(outside_).first(batch_samples - taken);
}

void HotRange::drain() {
  if (!std::exchange(holds_counts_, false)) return;
  planes_.drain(counts_.data());
  std::array<std::uint16_t, values> shorts{};
  std::iota(shorts.begin(), shorts.end(), first_);
  std::array<Cell, values> cells{};
  const auto* const bytes = reinterpret_cast<const std::byte*>(shorts.data());
  loops_->to_cells(*binner_, bytes, values, cells.data(), Prefetcher(bytes, 0, 0));
  for (std::size_t value = 0; value < values; ++value)
    counters_[cells[value]] += std::exchange(counts_[value], 0);
}

}  // namespace cohist::kernels::cpu
