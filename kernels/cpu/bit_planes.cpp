#include "kernels/cpu/bit_planes.hpp"

#include <bit>
#include <cstring>
#include <span>
#include <utility>

#include "kernels/cpu/targets.hpp"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace cohist::kernels::cpu {
namespace {

using Queue = BitPlanes::Queue;
constexpr std::size_t vector_bytes = 64;

#ifdef __x86_64__

COHIST_AVX512 inline void append(std::byte*& end, __mmask64 chosen, __m512i bytes) {
  // Compressing into a register and storing it all is several times quicker than the storing form.
  _mm512_storeu_si512(end, _mm512_maskz_compress_epi8(chosen, bytes));
  end += _mm_popcnt_u64(chosen);
}

COHIST_AVX512 inline void split(const std::byte* bytes, std::size_t size,
                                std::array<Queue, 4>& queues, Prefetcher& ahead) {
  std::array<std::byte*, 4> ends{};
  for (std::size_t top = 0; top < 4; ++top) ends[top] = &queues[top].bytes[queues[top].size];
  for (std::size_t offset = 0; offset < size; offset += vector_bytes) {
    ahead.pass(vector_bytes);
    const __m512i vector = _mm512_loadu_si512(bytes + offset);
    const __mmask64 bit7 = _mm512_movepi8_mask(vector);
    const __mmask64 bit6 = _mm512_movepi8_mask(_mm512_add_epi8(vector, vector));
    const __mmask64 both = _kand_mask64(bit7, bit6);
    append(ends[0], _knot_mask64(_kor_mask64(bit7, bit6)), vector);
    append(ends[1], _kxor_mask64(bit6, both), vector);
    append(ends[2], _kxor_mask64(bit7, both), vector);
    append(ends[3], both, vector);
  }
  for (std::size_t top = 0; top < 4; ++top) {
    queues[top].size = static_cast<std::size_t>(ends[top] - queues[top].bytes.data());
  }
}

struct Planes {
  __m512i plane[5];  // NOLINT(*-avoid-c-arrays): std::array would drop the type's attributes
};

/// Adds 2^level one-hot vectors into the planes below `level`, and returns the carry out of them.
template <int level, int first = 0>
COHIST_AVX512 [[gnu::always_inline]] inline __m512i carry_out(const std::byte* group,
                                                              Planes& sums) {
  if constexpr (level == 0) {
    // A rotation reads the low six bits of each word, so eight loads a byte apart cover 64 bytes.
    const __m512i words = _mm512_loadu_si512(group + first / 8 * vector_bytes + first % 8);
    return _mm512_maskz_rolv_epi64(0xff, _mm512_set1_epi64(1), words);
  } else {
    const __m512i left = carry_out<level - 1, first>(group, sums);
    const __m512i right = carry_out<level - 1, first + (1 << (level - 1))>(group, sums);
    __m512i& plane = sums.plane[level - 1];
    constexpr int parity = 0x96;
    constexpr int majority_given_parity = 0xd4;  // needs no copy of the old plane
    plane = _mm512_ternarylogic_epi64(plane, left, right, parity);
    return _mm512_ternarylogic_epi64(left, right, plane, majority_given_parity);
  }
}

/// Byte b of the result counts the words, of eight, in which bit b is set.
COHIST_AVX512 inline __m512i count_by_bit(__m512i words) {
  constexpr long long one_of_each_word = 0x3830282018100800;
  constexpr long long next_byte = 0x0101010101010101;
  const __m512i order =
      _mm512_set_epi64(one_of_each_word + 7 * next_byte, one_of_each_word + 6 * next_byte,
                       one_of_each_word + 5 * next_byte, one_of_each_word + 4 * next_byte,
                       one_of_each_word + 3 * next_byte, one_of_each_word + 2 * next_byte,
                       one_of_each_word + next_byte, one_of_each_word);
  const __m512i matrices = _mm512_maskz_permutexvar_epi8(~__mmask64{0}, order, words);
  const __m512i unit_bits = _mm512_set1_epi64(std::bit_cast<long long>(0x8040201008040201ULL));
  return _mm512_popcnt_epi8(_mm512_gf2p8affine_epi64_epi8(unit_bits, matrices, 0));
}

COHIST_AVX512 inline void add_weighted(__m512i by_bit, unsigned weight_log2,
                                       std::uint32_t* __restrict counts) {
  alignas(64) std::array<std::uint8_t, 64> bytes;  // NOLINT(*-member-init): stored next
  _mm512_store_si512(bytes.data(), by_bit);
  for (std::size_t bit = 0; bit < 64; ++bit)
    counts[bit] += std::uint32_t{bytes[bit]} << weight_log2;
}

COHIST_AVX512 inline void sum_groups(Queue& queue, std::uint32_t* counts, Prefetcher& ahead) {
  const std::size_t whole = queue.size / BitPlanes::group_bytes * BitPlanes::group_bytes;
  if (whole == 0) return;
  Planes sums{};
  for (int level = 0; level < 5; ++level) {
    sums.plane[level] = _mm512_load_si512(queue.planes[static_cast<std::size_t>(level)].data());
  }
  static_assert((BitPlanes::batch_bytes / BitPlanes::group_bytes + 1) * 8 <= 0xff);
  __m512i thirty_twos = _mm512_setzero_si512();
  for (std::size_t offset = 0; offset < whole; offset += BitPlanes::group_bytes) {
    ahead.pass(BitPlanes::group_bytes);
    thirty_twos =
        _mm512_add_epi8(thirty_twos, count_by_bit(carry_out<5>(&queue.bytes[offset], sums)));
  }
  for (int level = 0; level < 5; ++level) {
    _mm512_store_si512(queue.planes[static_cast<std::size_t>(level)].data(), sums.plane[level]);
  }
  add_weighted(thirty_twos, 5, counts);
  std::memcpy(queue.bytes.data(), &queue.bytes[whole], BitPlanes::group_bytes);
  queue.size -= whole;
}

COHIST_AVX512 [[gnu::flatten]] void count_vectors(const std::byte* bytes, std::size_t size,
                                                  std::array<Queue, 4>& queues,
                                                  std::uint32_t* counts, Prefetcher ahead) {
  split(bytes, size, queues, ahead);
  for (std::size_t top = 0; top < 4; ++top) sum_groups(queues[top], counts + 64 * top, ahead);
}

COHIST_AVX512 void drain_planes(Queue& queue, std::uint32_t* counts) {
  for (unsigned level = 0; level < 5; ++level) {
    add_weighted(count_by_bit(_mm512_load_si512(queue.planes[level].data())), level, counts);
  }
  queue.planes = {};
}

#endif

}  // namespace

void BitPlanes::count(const std::byte* bytes, std::size_t size, std::uint32_t* counts,
                      [[maybe_unused]] Prefetcher ahead) {
  std::size_t done = 0;
#ifdef __x86_64__
  done = size / vector_bytes * vector_bytes;
  count_vectors(bytes, done, queues_, counts, ahead);
#endif
  for (; done < size; ++done) ++counts[std::to_integer<std::size_t>(bytes[done])];
}

void BitPlanes::drain(std::uint32_t* counts) {
  for (std::size_t top = 0; top < 4; ++top) {
    Queue& queue = queues_[top];
#ifdef __x86_64__
    drain_planes(queue, counts + 64 * top);
#endif
    for (const std::byte byte : std::span(queue.bytes).first(std::exchange(queue.size, 0)))
      ++counts[std::to_integer<std::size_t>(byte)];
  }
}

}  // namespace cohist::kernels::cpu
