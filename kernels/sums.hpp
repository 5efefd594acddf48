// What a cell can hold other than a count, the same on the CPU and the GPU. Each such Sum is a few
// 64-bit words, starts as zero bytes, and can be added to in any order.
#pragma once

#include <cstdint>
#include <cstring>

#include "cohist/samples.hpp"
#include "kernels/keys.hpp"
#include "support/portable.hpp"

namespace cohist::kernels {

/// How two workers' totals combine. Only the host worklist carries `maxima`, the greater of two
/// words.
enum class Summing : std::uint8_t { counts, integers, reals, maxima, buckets, moments };

// These three are atomic among the workers of one side.

/// Returns the old value.
COHIST_PORTABLE std::uint64_t add_to_word(std::uint64_t& word, std::uint64_t amount) {
#ifdef __CUDA_ARCH__
  return atomicAdd(reinterpret_cast<unsigned long long*>(&word), amount);
#else
  return std::atomic_ref(word).fetch_add(amount, std::memory_order_relaxed);
#endif
}

COHIST_PORTABLE void add_to_double(std::uint64_t& word, double amount) {
#ifdef __CUDA_ARCH__
  atomicAdd(reinterpret_cast<double*>(&word), amount);
#else
  const std::atomic_ref bits(word);
  std::uint64_t old = bits.load(std::memory_order_relaxed);
  while (!bits.compare_exchange_weak(old, same_bits<std::uint64_t>(same_bits<double>(old) + amount),
                                     std::memory_order_relaxed)) {
  }
#endif
}

COHIST_PORTABLE void raise_word(std::uint64_t& word, std::uint64_t least) {
#ifdef __CUDA_ARCH__
  auto* const value = reinterpret_cast<unsigned long long*>(&word);
  // In shared memory the atomic is a loop.
  if (!__isShared(value) || word < least) atomicMax(value, least);
#else
  const std::atomic_ref bits(word);
  std::uint64_t old = bits.load(std::memory_order_relaxed);
  while (old < least && !bits.compare_exchange_weak(old, least, std::memory_order_relaxed)) {
  }
#endif
}

/// In 128 bits, so that only a final sum can overflow, whatever the order of the additions.
struct IntegerSum {
  std::uint64_t low;
  std::uint64_t high;

  template <class Bits>
  COHIST_PORTABLE static IntegerSum of(Bits bits, SampleType type) {
    using enum SampleType;
    const bool is_signed = type == i8 || type == i16 || type == i32 || type == i64;
    if (!is_signed) return {bits, 0};
    constexpr std::uint64_t sign = std::uint64_t{1} << (8 * sizeof(Bits) - 1);
    const std::uint64_t widened = (bits ^ sign) - sign;
    return {widened, 0 - (widened >> 63)};
  }

  [[nodiscard]] COHIST_PORTABLE bool is_zero() const { return (low | high) == 0; }

  COHIST_PORTABLE void operator+=(const IntegerSum& other) {
    const std::uint64_t sum = low + other.low;
    high += other.high + (sum < low ? 1 : 0);
    low = sum;
  }

  COHIST_PORTABLE void add_atomically_to(std::uint64_t* cell) const {
    const std::uint64_t carry = add_to_word(cell[0], low) + low < low ? 1 : 0;
    if (high + carry != 0) add_to_word(cell[1], high + carry);
  }
};

struct RealSum {
  double sum;
  double squares;

  template <class Bits>
  COHIST_PORTABLE static RealSum of(Bits bits, SampleType type) {
    const double weight = value_of(bits, type);
    return {weight, weight * weight};
  }

  [[nodiscard]] COHIST_PORTABLE bool is_zero() const { return sum == 0 && squares == 0; }

  COHIST_PORTABLE void operator+=(const RealSum& other) {
    sum += other.sum;
    squares += other.squares;
  }

  COHIST_PORTABLE void add_atomically_to(std::uint64_t* cell) const {
    add_to_double(cell[0], sum);
    add_to_double(cell[1], squares);
  }

  template <class Bits>
  COHIST_PORTABLE static double value_of(Bits bits, SampleType type) {
    using enum SampleType;
    if constexpr (sizeof(Bits) == 8) {
      if (type == f64) return same_bits<double>(bits);
    } else if constexpr (sizeof(Bits) == 4) {
      if (type == f32) return same_bits<float>(bits);
    } else if constexpr (sizeof(Bits) == 2) {
      if (type == bf16) return same_bits<float>(std::uint32_t{bits} << 16);
      if (type == f16) return float_of_half(bits);
    }
    const IntegerSum whole = IntegerSum::of(bits, type);
    return whole.high != 0 ? static_cast<double>(static_cast<std::int64_t>(whole.low))
                           : static_cast<double>(bits);
  }
};

/// How many keys fell in a cell, and the least and the greatest of them.
struct Bucket {
  std::uint64_t count;
  std::uint64_t least_inverted;  ///< so that both ends start at 0 and only rise
  std::uint64_t greatest;

  COHIST_PORTABLE static Bucket of(std::uint64_t key) { return {1, ~key, key}; }

  [[nodiscard]] COHIST_PORTABLE std::uint64_t least() const { return ~least_inverted; }
  [[nodiscard]] COHIST_PORTABLE bool is_zero() const { return count == 0; }

  COHIST_PORTABLE void operator+=(const Bucket& other) {
    count += other.count;
    least_inverted = support::greater(least_inverted, other.least_inverted);
    greatest = support::greater(greatest, other.greatest);
  }

  COHIST_PORTABLE void add_atomically_to(std::uint64_t* cell) const {
    add_to_word(cell[0], count);
    raise_word(cell[1], least_inverted);
    raise_word(cell[2], greatest);
  }
};

/// All that the statistics of a cell's values take.
struct Moments {
  Bucket keys;
  RealSum offsets;  ///< of the values from the cell's centre

  COHIST_PORTABLE static Moments of(std::uint64_t key, double offset) {
    return {Bucket::of(key), {offset, offset * offset}};
  }

  [[nodiscard]] COHIST_PORTABLE bool is_zero() const { return keys.is_zero(); }

  COHIST_PORTABLE void operator+=(const Moments& other) {
    keys += other.keys;
    offsets += other.offsets;
  }

  COHIST_PORTABLE void add_atomically_to(std::uint64_t* cell) const {
    keys.add_atomically_to(cell);
    offsets.add_atomically_to(cell + sizeof keys / sizeof *cell);
  }
};

template <class Sum>
inline constexpr unsigned words_in = sizeof(Sum) / sizeof(std::uint64_t);

/// Of a sum of weights.
inline constexpr unsigned sum_words = 2;

/// So many words are whole cells of every kind.
inline constexpr unsigned whole_cells_words = sum_words * words_in<Bucket> * words_in<Moments>;

template <class Sum>
COHIST_PORTABLE Sum load_sum(const std::uint64_t* cell) {
  Sum sum;
  memcpy(&sum, cell, sizeof sum);
  return sum;
}

/// For a cell that nobody else adds to.
template <class Sum>
COHIST_PORTABLE void add_sum(std::uint64_t* cell, const Sum& added) {
  Sum sum = load_sum<Sum>(cell);
  sum += added;
  memcpy(cell, &sum, sizeof sum);
}

// These go word by word. A copy of the whole passes through the stack, where a wide load must wait
// for narrow stores, and was five times as slow.

COHIST_PORTABLE void add_sum(std::uint64_t* cell, const Bucket& added) {
  cell[0] += added.count;
  cell[1] = support::greater(cell[1], added.least_inverted);
  cell[2] = support::greater(cell[2], added.greatest);
}

COHIST_PORTABLE void add_sum(std::uint64_t* cell, const Moments& added) {
  add_sum(cell, added.keys);
  add_sum(cell + words_in<Bucket>, added.offsets);
}

/// Calls `function` with an empty IntegerSum or RealSum.
template <class Function>
auto with_weight_sum_of(Summing summing, const Function& function) {
  return summing == Summing::reals ? function(RealSum{}) : function(IntegerSum{});
}

/// The same for any Sum.
template <class Function>
auto with_sum_of(Summing summing, const Function& function) {
  if (summing == Summing::buckets) return function(Bucket{});
  if (summing == Summing::moments) return function(Moments{});
  return with_weight_sum_of(summing, function);
}

inline unsigned cell_words_of(Summing summing) {
  if (summing == Summing::counts) return 1;
  return with_sum_of(summing, []<class Sum>(Sum) { return words_in<Sum>; });
}

}  // namespace cohist::kernels
