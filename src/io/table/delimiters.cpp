#include "src/io/table/delimiters.hpp"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include <bit>
#include <utility>

#include "kernels/cpu/targets.hpp"

namespace cohist::io {
namespace {

using Bits = std::uint64_t;  // one for each byte of a word
constexpr std::size_t word_bytes = 64;

// The places of so many stay in the L1 cache, with their text.
constexpr std::size_t usual_delimiters = 2048;

Bits bits_of(const char* word, char letter) {
  Bits bits = 0;
#ifdef __SSE2__
  for (unsigned first = 0; first < word_bytes; first += 16) {
    const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(word + first));
    bits |= static_cast<Bits>(_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(letter))))
            << first;
  }
#else
  for (unsigned index = 0; index < word_bytes; ++index)
    bits |= Bits{word[index] == letter} << index;
#endif
  return bits;
}

/// Each bit becomes the parity of those up to it.
Bits parities(Bits bits) {
  for (unsigned shift = 1; shift < word_bytes; shift *= 2) bits ^= bits << shift;
  return bits;
}

/// Gives the bytes that follow some, from word to word.
struct Following {
  Bits operator()(Bits bits) { return bits << 1 | std::exchange(carry, bits >> 63); }

  Bits carry = 0;
};

/// Calls write(index, bit's number) for each bit, and beyond the last up to a multiple of `step`,
/// which spares most of the branches that cannot be predicted.
template <unsigned step, class Write>
void for_each_bit(Bits bits, const Write& write) {
  for (unsigned index = 0; index == 0 || bits != 0;) {
    for (unsigned turn = 0; turn < step; ++turn, bits &= bits - 1)
      write(index++, static_cast<unsigned>(std::countr_zero(bits | Bits{1} << 63)));
  }
}

}  // namespace

Delimiters::Delimiters(const Dialect& dialect, std::size_t width)
    : separator_(dialect.separator),
      quote_(dialect.quote),
      places_(usual_delimiters + 8 * width + word_bytes),
      row_ends_(places_.size()) {}

bool Delimiters::can_find(const Dialect& dialect) {
  using namespace std::string_view_literals;
  return (dialect.quote != dialect.separator || dialect.quote == 0) &&
         " \t\r\n"sv.find(dialect.quote) == std::string_view::npos && dialect.separator != '\n' &&
         dialect.separator != '\r';
}

void Delimiters::find(std::string_view text, std::size_t start) {
  start_ = start;
  kernels::cpu::Targets<scan>::run(this, text.substr(start, std::size_t{1} << 31));
}

void Delimiters::scan(Delimiters* own, std::string_view text) {
  const char separator = own->separator_;
  const char quote = own->quote_;
  std::uint32_t* const places = own->places_.data();
  std::uint32_t* const row_ends = own->row_ends_.data();
  const std::size_t most = own->places_.size() - word_bytes;
  std::uint32_t found = 0;
  std::size_t rows = 0;
  Bits inside = 0;
  Following after_return;
  Following after_closing;
  Following after_separator;
  Following after_delimiter{1};
  for (std::uint32_t first = 0; first + word_bytes <= text.size() && found < most;
       first += word_bytes) {
    const char* const word = text.data() + first;
    const Bits quotes = quote != 0 ? bits_of(word, quote) : 0;
    inside =
        parities(quotes) ^ (0 - (inside >> 63));  // from an opening quote to before its partner
    const Bits returns = bits_of(word, '\r');
    const Bits breaks = returns | bits_of(word, '\n');
    const Bits separators = separator != 0 ? bits_of(word, separator) & ~inside : 0;
    const Bits begin_cells = after_delimiter(separators | breaks);
    const Bits end_quotes = after_closing(quotes & ~inside);

    Bits unusual = (breaks & inside) | (quotes & inside & ~begin_cells & ~end_quotes) |
                   (end_quotes & ~(separators | breaks | quotes));
    if (separator == ' ') {  // which stands for any run of blanks
      unusual |= (bits_of(word, '\t') & ~inside) | (separators & begin_cells) |
                 (after_separator(separators) & breaks);
    }
    const Bits usual = (unusual - 1) & ~unusual;
    const Bits ends = breaks & ~(after_return(returns) & ~returns) & usual;
    const Bits delimiters = (separators & usual) | ends;

    for_each_bit<8>(delimiters,
                    [&](unsigned index, unsigned bit) { places[found + index] = first + bit; });
    for_each_bit<2>(ends, [&](unsigned index, unsigned bit) {
      row_ends[rows + index] =
          found + static_cast<std::uint32_t>(std::popcount(delimiters & ((Bits{1} << bit) - 1)));
    });
    found += static_cast<std::uint32_t>(std::popcount(delimiters));
    rows += static_cast<std::size_t>(std::popcount(ends));
    if (unusual != 0) break;
  }
  own->rows_ = rows;
}

}  // namespace cohist::io
