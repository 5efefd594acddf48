#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "cohist/axis.hpp"
#include "kernels/sums.hpp"

namespace cohist::core {

/// An integer of any length in two's complement, times 2^unit. It views words that another owns.
/// What is rounded from it depends only on its value.
struct Exact {
  /// The nearest, ties to even, or an infinity.
  [[nodiscard]] double to_double() const;

  /// To 64 bits. A double that is rounded from that is still the nearest.
  [[nodiscard]] Number to_number() const;

  /// If its unit is 0, and it fits.
  [[nodiscard]] std::optional<kernels::Int128> to_integer() const;

  std::span<const std::uint64_t> words;  ///< the lowest first
  int unit = 0;
};

/// The nearest integer, ties to even. It must fit 64 bits, with or without a sign.
[[nodiscard]] Number nearest_quotient(kernels::Int128 dividend, std::uint64_t divisor);

/// Room for the sum of any doubles, or of their squares.
class ExactBuffer {
 public:
  /// Starts at 0, for addends whose units lie between these, and that have so many words.
  void reset(int least_unit, int greatest_unit, std::size_t addend_words);
  void add(const Exact& addend, bool subtracts = false);

  /// Becomes count * squares - sum^2, which is count^2 times the variance. The unit of the squares
  /// is twice that of the sum.
  void set_to_spread(std::uint64_t count, const Exact& sum, const Exact& squares);

  [[nodiscard]] Exact value() const { return {std::span(words_).first(size_), unit_}; }

  static constexpr std::size_t most_words = 80;

 private:
  std::array<std::uint64_t, most_words> words_;  // NOLINT(*-member-init): only what is set is read
  std::size_t size_ = 0;
  int unit_ = 0;
};

/// An Exact that owns its words.
class ExactNumber {
 public:
  ExactNumber() = default;
  explicit ExactNumber(const Exact& number);

  [[nodiscard]] Exact value() const;
  [[nodiscard]] bool is_zero() const { return words_.empty(); }
  [[nodiscard]] bool is_negative() const { return !is_zero() && words_.back() >> 63 != 0; }

  /// Times factor * 2^exponent. It must not be negative.
  [[nodiscard]] ExactNumber times(std::uint64_t factor, int exponent) const;

  [[nodiscard]] ExactNumber operator+(const ExactNumber& other) const { return plus(other, false); }
  [[nodiscard]] ExactNumber operator-(const ExactNumber& other) const { return plus(other, true); }

 private:
  [[nodiscard]] ExactNumber plus(const ExactNumber& other, bool subtracts) const;

  std::vector<std::uint64_t> words_;  // as few as hold it
  int unit_ = 0;
};

}  // namespace cohist::core
