// Adding Sum::of_term(key, term) to a cell, in as few instructions as a thread can.
#pragma once

#include <cstdint>
#include <type_traits>

#include "kernels/sums.hpp"

namespace cohist::kernels::cpu {

/// Adds to two words, and returns the carry. g++ takes 128-bit sums through the stack.
[[gnu::always_inline]] inline bool add_pair(std::uint64_t* words, std::uint64_t low,
                                            std::uint64_t high) {
  bool carries = false;
#ifdef __x86_64__
  asm("addq %3, %0\n\tadcq %4, %1"
      : "+&r"(low), "+r"(high), "=@ccc"(carries)
      : "m"(words[0]), "m"(words[1]));
#else
  carries = __builtin_add_overflow(low, words[0], &low) && ++high == 0;
  carries |= __builtin_add_overflow(high, words[1], &high);
#endif
  words[0] = low;
  words[1] = high;
  return carries;
}

[[gnu::always_inline]] inline bool add_pair(std::uint64_t* words, Int128 added) {
  return add_pair(words, static_cast<std::uint64_t>(added),
                  static_cast<std::uint64_t>(added >> 64));
}

/// The upper words that a short term seldom reaches are left alone.
template <class Sum, class Integer>
[[gnu::always_inline]] inline void add_term(std::uint64_t* cell, std::uint64_t key, Integer term) {
  const auto carry_into = [](std::uint64_t* words, std::size_t count) {
    for (std::size_t index = 0; index < count && ++words[index] == 0; ++index) {
    }
  };
  if constexpr (std::is_same_v<Sum, Moments>) {
    add_sum(cell, Bucket::of(key));
    add_term<PowerSums>(cell + words_in<Bucket>, key, term);
  } else if constexpr (std::is_same_v<Sum, IntegerSum>) {
    add_pair(cell, term);
  } else if constexpr (sizeof term == 16) {
    add_pair(cell, term);
    // With the low word taken as signed, no product needs a sign mended, and none overflows.
    const auto low = static_cast<std::int64_t>(term);
    const std::int64_t high = static_cast<std::int64_t>(term >> 64) - (low >> 63);
    const Int128 first = Int128{low} * low;
    const Int128 middle = Int128{low} * (2 * high) + (first >> 64);
    const bool carries =
        add_pair(cell + 2, static_cast<std::uint64_t>(first), static_cast<std::uint64_t>(middle));
    const std::int64_t top = static_cast<std::int64_t>(middle >> 64) + high * high;
    add_pair(cell + 4, static_cast<std::uint64_t>(top) + (carries ? 1U : 0U), 0);
  } else if constexpr (sizeof term == 8) {
    add_pair(cell, static_cast<std::uint64_t>(term), static_cast<std::uint64_t>(term >> 63));
    if (add_pair(cell + 2, Int128{term} * term)) [[unlikely]]
      carry_into(cell + 4, 2);
  } else {
    static_assert(std::is_same_v<Integer, std::uint16_t>);
    if (__builtin_add_overflow(cell[0], std::uint64_t{term}, &cell[0])) [[unlikely]]
      carry_into(cell + 1, 1);
    if (__builtin_add_overflow(cell[2], std::uint64_t{term} * term, &cell[2])) [[unlikely]]
      carry_into(cell + 3, 3);
  }
}

}  // namespace cohist::kernels::cpu
