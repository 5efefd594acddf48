// What a cell can hold other than a count, the same on the CPU and the GPU. Each such Sum is a few
// 64-bit words, starts as zero bytes, and can be added to in any order.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "cohist/samples.hpp"
#include "kernels/keys.hpp"
#include "support/portable.hpp"

namespace cohist::kernels {

/// How two workers' totals combine. Only the host worklist carries `maxima`, the greater of two
/// words.
enum class Summing : std::uint8_t { counts, integers, powers, maxima, buckets, moments };

__extension__ using Int128 = __int128;
__extension__ using Unsigned128 = unsigned __int128;

#ifdef __CUDACC__
// These two are atomic among the blocks of one GPU.

/// Returns the old value.
__device__ inline std::uint64_t add_to_word(std::uint64_t& word, std::uint64_t amount) {
  return atomicAdd(reinterpret_cast<unsigned long long*>(&word), amount);
}

__device__ inline void raise_word(std::uint64_t& word, std::uint64_t least) {
  auto* const own = reinterpret_cast<unsigned long long*>(&word);
  if (__ldcg(own) < least) atomicMax(own, least);  // a load costs less, and seldom finds need
}

/// The thread whose addition wraps a word takes the carry on to the next.
template <std::size_t size>
__device__ void add_to_number(std::uint64_t* cell, const std::array<std::uint64_t, size>& words) {
  std::uint64_t carry = 0;
#pragma unroll
  for (std::size_t index = 0; index < size; ++index) {
    const std::uint64_t amount = words[index] + carry;
    if (amount != 0) carry = add_to_word(cell[index], amount) + amount < amount ? 1 : 0;
  }
}
#endif

/// Of integers or of terms. It has 128 bits, so that no order of the additions overflows it.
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

  COHIST_PORTABLE static IntegerSum of_term(std::uint64_t /*key*/, Int128 term) {
    return {static_cast<std::uint64_t>(term), static_cast<std::uint64_t>(term >> 64)};
  }

  [[nodiscard]] COHIST_PORTABLE Int128 value() const {
    return static_cast<Int128>(Unsigned128{high} << 64 | low);
  }
  [[nodiscard]] COHIST_PORTABLE bool is_zero() const { return (low | high) == 0; }

  COHIST_PORTABLE void operator+=(const IntegerSum& other) {
    *this = of_term(0, static_cast<Int128>(static_cast<Unsigned128>(value()) +
                                           static_cast<Unsigned128>(other.value())));
  }
};

/// Of the squares of terms, in 256 bits.
struct SquareSum {
  std::array<std::uint64_t, 4> words;

  COHIST_PORTABLE static SquareSum of(Unsigned128 low, Unsigned128 high) {
    return {{static_cast<std::uint64_t>(low), static_cast<std::uint64_t>(low >> 64),
             static_cast<std::uint64_t>(high), static_cast<std::uint64_t>(high >> 64)}};
  }

  COHIST_PORTABLE static SquareSum of_term(std::int64_t term) {
    return of(static_cast<Unsigned128>(Int128{term} * term), 0);
  }

  COHIST_PORTABLE static SquareSum of_term(Int128 term) {
    const auto size = static_cast<Unsigned128>(term < 0 ? -term : term);
    const Unsigned128 low = static_cast<std::uint64_t>(size);
    const auto high = static_cast<std::uint64_t>(size >> 64);  // under 2^32, so these fit
    const Unsigned128 first = low * low;
    const Unsigned128 middle = (first >> 64) + low * (2 * high);
    return of(middle << 64 | static_cast<std::uint64_t>(first), (middle >> 64) + high * high);
  }

  [[nodiscard]] COHIST_PORTABLE Unsigned128 half(std::size_t index) const {
    return Unsigned128{words[2 * index + 1]} << 64 | words[2 * index];
  }

  COHIST_PORTABLE void operator+=(const SquareSum& other) {
    const Unsigned128 low = half(0) + other.half(0);
    *this = of(low, half(1) + other.half(1) + (low < other.half(0) ? 1U : 0U));
  }
};

struct PowerSums {
  IntegerSum sum;
  SquareSum squares;

  template <class Integer>
  COHIST_PORTABLE static PowerSums of_term(std::uint64_t /*key*/, Integer term) {
    return {IntegerSum::of_term(0, term), SquareSum::of_term(term)};
  }

  [[nodiscard]] COHIST_PORTABLE bool is_zero() const {
    return (squares.half(0) | squares.half(1)) == 0 && sum.is_zero();
  }

  COHIST_PORTABLE void operator+=(const PowerSums& other) {
    sum += other.sum;
    squares += other.squares;
  }
};

/// The nearest to a sample of any type.
template <class Bits>
COHIST_PORTABLE double double_of(Bits bits, SampleType type) {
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
};

/// All that the statistics of a cell's values take.
struct Moments {
  Bucket keys;
  PowerSums powers;

  template <class Integer>
  COHIST_PORTABLE static Moments of_term(std::uint64_t key, Integer term) {
    return {Bucket::of(key), PowerSums::of_term(0, term)};
  }

  [[nodiscard]] COHIST_PORTABLE bool is_zero() const { return keys.is_zero(); }

  COHIST_PORTABLE void operator+=(const Moments& other) {
    keys += other.keys;
    powers += other.powers;
  }
};

template <class Sum>
inline constexpr unsigned words_in = sizeof(Sum) / sizeof(std::uint64_t);

template <class Sum>
inline constexpr Summing summing_of = std::is_same_v<Sum, IntegerSum>  ? Summing::integers
                                      : std::is_same_v<Sum, PowerSums> ? Summing::powers
                                      : std::is_same_v<Sum, Bucket>    ? Summing::buckets
                                                                       : Summing::moments;

/// So many words are whole cells of every kind.
inline constexpr unsigned whole_cells_words = words_in<IntegerSum> * words_in<Moments>;
static_assert(whole_cells_words % words_in<PowerSums> == 0);

inline constexpr std::array<std::uint64_t, words_in<Moments>> zero_words{};

// These go word by word. A copy of the whole passes through the stack, where a wide load must wait
// for narrow stores, and was five times as slow.

template <class Sum>
COHIST_PORTABLE Sum load_sum(const std::uint64_t* cell) {
  if constexpr (std::is_same_v<Sum, IntegerSum>) {
    return {cell[0], cell[1]};
  } else if constexpr (std::is_same_v<Sum, PowerSums>) {
    return {{cell[0], cell[1]}, {{cell[2], cell[3], cell[4], cell[5]}}};
  } else if constexpr (std::is_same_v<Sum, Bucket>) {
    return {cell[0], cell[1], cell[2]};
  } else {
    return {load_sum<Bucket>(cell), load_sum<PowerSums>(cell + words_in<Bucket>)};
  }
}

// For a cell that nobody else adds to.

COHIST_PORTABLE void add_sum(std::uint64_t* cell, IntegerSum added) {
  added += load_sum<IntegerSum>(cell);
  cell[0] = added.low;
  cell[1] = added.high;
}

COHIST_PORTABLE void add_sum(std::uint64_t* cell, SquareSum added) {
  added += {{cell[0], cell[1], cell[2], cell[3]}};
  for (std::size_t index = 0; index < added.words.size(); ++index) cell[index] = added.words[index];
}

COHIST_PORTABLE void add_sum(std::uint64_t* cell, const PowerSums& added) {
  add_sum(cell, added.sum);
  add_sum(cell + words_in<IntegerSum>, added.squares);
}

COHIST_PORTABLE void add_sum(std::uint64_t* cell, const Bucket& added) {
  cell[0] += added.count;
  cell[1] = support::greater(cell[1], added.least_inverted);
  cell[2] = support::greater(cell[2], added.greatest);
}

COHIST_PORTABLE void add_sum(std::uint64_t* cell, const Moments& added) {
  add_sum(cell, added.keys);
  add_sum(cell + words_in<Bucket>, added.powers);
}

#ifdef __CUDACC__
// For a cell in device memory that all blocks add to.

__device__ inline void add_atomically(std::uint64_t* cell, const IntegerSum& added) {
  add_to_number(cell, std::array{added.low, added.high});
}

__device__ inline void add_atomically(std::uint64_t* cell, const PowerSums& added) {
  add_atomically(cell, added.sum);
  add_to_number(cell + words_in<IntegerSum>, added.squares.words);
}

__device__ inline void add_atomically(std::uint64_t* cell, const Bucket& added) {
  add_to_word(cell[0], added.count);
  raise_word(cell[1], added.least_inverted);
  raise_word(cell[2], added.greatest);
}

__device__ inline void add_atomically(std::uint64_t* cell, const Moments& added) {
  add_atomically(cell, added.keys);
  add_atomically(cell + words_in<Bucket>, added.powers);
}
#endif

/// Calls `function` with an empty IntegerSum, PowerSums or Moments.
template <class Function>
auto with_exact_sum_of(Summing summing, const Function& function) {
  if (summing == Summing::moments) return function(Moments{});
  return summing == Summing::powers ? function(PowerSums{}) : function(IntegerSum{});
}

/// The same for any Sum.
template <class Function>
auto with_sum_of(Summing summing, const Function& function) {
  return summing == Summing::buckets ? function(Bucket{}) : with_exact_sum_of(summing, function);
}

COHIST_PORTABLE unsigned cell_words_of(Summing summing) {
  if (summing == Summing::counts) return 1;
  if (summing == Summing::integers) return words_in<IntegerSum>;
  if (summing == Summing::buckets) return words_in<Bucket>;
  return summing == Summing::powers ? words_in<PowerSums> : words_in<Moments>;
}

}  // namespace cohist::kernels
