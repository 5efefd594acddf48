#include "src/core/exact.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace cohist::core {
namespace {

using kernels::Int128;
using kernels::Unsigned128;
using Words = std::span<const std::uint64_t>;

/// The word that would follow the last.
std::uint64_t sign_word(Words words) {
  return 0 - (words.back() >> 63);
}

/// Without leading zeros. `room` is used if they are negative.
Words magnitude_of(Words words, std::uint64_t* room) {
  if (sign_word(words) != 0) {
    std::uint64_t carry = 1;
    for (std::size_t index = 0; index < words.size(); ++index) {
      room[index] = ~words[index] + carry;
      carry &= room[index] == 0 ? 1U : 0U;
    }
    words = {room, words.size()};
  }
  while (!words.empty() && words.back() == 0) words = words.first(words.size() - 1);
  return words;
}

/// A number's first 64 bits. The last is also set if any later one is, so that rounding them again
/// gives what rounding the whole would.
struct Head {
  explicit Head(const Exact& number) : is_negative(sign_word(number.words) != 0) {
    if (number.words.size() == 2) {  // as most are, and these need no branch that the data decides
      const auto value = static_cast<Unsigned128>(
          kernels::load_sum<kernels::IntegerSum>(number.words.data()).value());
      const auto signs = static_cast<Unsigned128>(static_cast<Int128>(value) >> 127);
      take((value ^ signs) - signs, number.unit, 0);
      return;
    }
    std::array<std::uint64_t, ExactBuffer::most_words> room;  // NOLINT(*-member-init)
    const Words words = magnitude_of(number.words, room.data());
    if (words.empty()) return;
    std::uint64_t rest = 0;
    for (std::size_t index = 0; index + 2 < words.size(); ++index) rest |= words[index];
    take(Unsigned128{words.back()} << 64 | (words.size() > 1 ? words[words.size() - 2] : 0),
         number.unit + 64 * (static_cast<int>(words.size()) - 2), rest);
  }

  void take(Unsigned128 two, int unit_of_two, std::uint64_t rest) {
    const auto high = static_cast<std::uint64_t>(two >> 64);
    const int zeros = high != 0 ? std::countl_zero(high)
                                : 64 + std::countl_zero(static_cast<std::uint64_t>(two) | 1);
    two <<= zeros;
    bits = static_cast<std::uint64_t>(two >> 64) |
           ((rest | static_cast<std::uint64_t>(two)) != 0 ? 1U : 0U);
    unit = unit_of_two + 64 - zeros;
  }

  /// Whether `scale` serves, which is several times as quick as ldexp.
  [[nodiscard]] bool is_ordinary() const { return std::abs(unit) < 900; }
  [[nodiscard]] double scale() const {
    return std::bit_cast<double>((is_negative ? 1ULL << 63 : 0) |
                                 static_cast<std::uint64_t>(unit + 1023) << 52);
  }

  bool is_negative;
  std::uint64_t bits = 0;
  int unit = 0;
};

/// Adds or subtracts words * factor.
template <bool subtracts>
void multiply_into(std::span<std::uint64_t> total, Words words, std::uint64_t factor) {
  std::uint64_t carry = 0;
  for (std::size_t index = 0; index < total.size() && (index < words.size() || carry != 0);
       ++index) {
    const Unsigned128 part = Unsigned128{index < words.size() ? words[index] : 0} * factor + carry;
    const auto low = static_cast<std::uint64_t>(part);
    const bool wraps = subtracts ? __builtin_sub_overflow(total[index], low, &total[index])
                                 : __builtin_add_overflow(total[index], low, &total[index]);
    carry = static_cast<std::uint64_t>(part >> 64) + (wraps ? 1U : 0U);
  }
}

}  // namespace

double Exact::to_double() const {
  const Head head(*this);
  if (!head.is_ordinary()) return static_cast<double>(to_number());
  const auto halved = static_cast<std::int64_t>(head.bits >> 1 | (head.bits & 1));
  return static_cast<double>(halved) * 2 * head.scale();
}

Number Exact::to_number() const {
  const Head head(*this);
  if (head.is_ordinary()) return static_cast<Number>(head.bits) * head.scale();
  return std::ldexp(static_cast<Number>(head.bits), head.unit) * (head.is_negative ? -1 : 1);
}

std::optional<Int128> Exact::to_integer() const {
  const auto is_sign = [sign = sign_word(words.first(2))](std::uint64_t word) {
    return word == sign;
  };
  if (unit != 0 || !std::ranges::all_of(words.subspan(2), is_sign)) return std::nullopt;
  return kernels::IntegerSum{words[0], words[1]}.value();
}

Number nearest_quotient(Int128 dividend, std::uint64_t divisor) {
  const Int128 magnitude = dividend < 0 ? -dividend : dividend;
  Int128 quotient = magnitude / divisor;
  if (2 * (magnitude % divisor) + quotient % 2 > divisor) ++quotient;
  return static_cast<Number>(dividend < 0 ? -quotient : quotient);
}

void ExactBuffer::reset(int least_unit, int greatest_unit, std::size_t addend_words) {
  unit_ = least_unit;
  size_ = static_cast<std::size_t>(greatest_unit - least_unit) / 64 + addend_words + 2;
  std::fill_n(words_.begin(), size_, 0);
}

void ExactBuffer::add(const Exact& addend, bool subtracts) {
  const auto shift = static_cast<unsigned>(addend.unit - unit_);
  const std::uint64_t sign = sign_word(addend.words);
  std::uint64_t before = 0;
  const std::uint64_t flip = subtracts ? ~std::uint64_t{0} : 0;
  Unsigned128 carry = flip & 1;
  for (std::size_t from = 0, index = shift / 64; index < size_; ++from, ++index) {
    const std::uint64_t word = from < addend.words.size() ? addend.words[from] : sign;
    carry += words_[index];
    carry +=
        flip ^ static_cast<std::uint64_t>((Unsigned128{word} << 64 | before) << shift % 64 >> 64);
    words_[index] = static_cast<std::uint64_t>(carry);
    carry >>= 64;
    before = word;
  }
}

void ExactBuffer::set_to_spread(std::uint64_t count, const Exact& sum, const Exact& squares) {
  std::array<std::uint64_t, most_words> room;  // NOLINT(*-member-init)
  const Words size = magnitude_of(sum.words, room.data());
  reset(squares.unit, squares.unit, squares.words.size());
  const std::span total = std::span(words_).first(size_);
  multiply_into<false>(total, squares.words, count);
  for (std::size_t index = 0; index < size.size(); ++index)
    multiply_into<true>(total.subspan(index), size, size[index]);
}

ExactNumber::ExactNumber(const Exact& number) : unit_(number.unit) {
  Words words = number.words;
  for (; !words.empty() && words.front() == 0; unit_ += 64) words = words.subspan(1);
  while (words.size() > 1 && words.back() == sign_word(words.first(words.size() - 1)))
    words = words.first(words.size() - 1);
  words_.assign(words.begin(), words.end());
}

Exact ExactNumber::value() const {
  return is_zero() ? Exact{std::span(kernels::zero_words).first(1)} : Exact{words_, unit_};
}

ExactNumber ExactNumber::times(std::uint64_t factor, int exponent) const {
  std::vector<std::uint64_t> product(words_.size() + 2);
  multiply_into<false>(product, words_, factor);
  return ExactNumber({product, unit_ + exponent});
}

ExactNumber ExactNumber::plus(const ExactNumber& other, bool subtracts) const {
  if (other.is_zero()) return *this;
  const int own = is_zero() ? other.unit_ : unit_;
  const auto end_of = [](int unit, std::size_t words) {
    return unit + 64 * static_cast<int>(words);
  };
  ExactBuffer sum;
  sum.reset(std::min(own, other.unit_),
            std::max(end_of(own, words_.size()), end_of(other.unit_, other.words_.size())), 0);
  if (!is_zero()) sum.add(value());
  sum.add(other.value(), subtracts);
  return ExactNumber(sum.value());
}

}  // namespace cohist::core
