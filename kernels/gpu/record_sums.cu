// Summing the weights or values of records exactly.
#include "kernels/gpu/record_kernel.cuh"
#include "kernels/gpu/sum_table.cuh"

namespace cohist::kernels::gpu {
namespace {

template <class Sum, bool is_wide, bool direct>
class ExactSums : public SumTable<Sum, is_wide, direct> {
 public:
  __device__ explicit ExactSums(const TableTerms& terms)
      : SumTable<Sum, is_wide, direct>(terms), terms_(terms) {}

  __device__ void add(const Tile& tile, const TileCells& found) {
    Bits keys[thread_records];
    Bits numbers[thread_records];
    with_bits_of(layout().numbers(), [&]<class Own>(Own) {
      if constexpr (sizeof(Own) <= sizeof(Bits)) {
        const Group<Own> group = tile.read<Own>(layout().numbers());
#pragma unroll
        for (unsigned index = 0; index < thread_records; ++index) {
          keys[index] = terms_.sums.keys.key(group[index]);
          numbers[index] = widened(group[index]);
        }
      }
    });
    Placed placed[thread_records];
    if (!window().has_floats) {
#pragma unroll
      for (unsigned index = 0; index < thread_records; ++index)
        placed[index] = place_integer(numbers[index]);
    } else if (are_ordinary(numbers)) {
#pragma unroll
      for (unsigned index = 0; index < thread_records; ++index)
        placed[index] = place_ordinary(numbers[index]);
    } else {
#pragma unroll
      for (unsigned index = 0; index < thread_records; ++index) {
        const bool is_counted = (found.counted >> index & 1) != 0;
        placed[index] = is_counted
                            ? place_awkward(terms_.sums.flags, same_bits<Real>(numbers[index]))
                            : Placed{0, no_cell};
      }
    }
#pragma unroll
    for (unsigned index = 0; index < thread_records; ++index) {
      if ((found.counted >> index & 1) == 0 || placed[index].place == no_cell) continue;
      this->add_to(found.cells[index] * window().planes + placed[index].place,
                   Sum::of_term(keys[index], placed[index].term));
    }
  }

  __device__ void flush() {
    if (greatest_ > 0) {
      flag(terms_.sums.flags, ((least_ + 1) >> size_shift) + exponent_offset);
      flag(terms_.sums.flags, (greatest_ >> size_shift) + exponent_offset);
    }
    SumTable<Sum, is_wide, direct>::flush();
  }

 private:
  using Bits = std::conditional_t<is_wide, std::uint64_t, std::uint32_t>;
  using Real = std::conditional_t<is_wide, double, float>;
  using Integer = std::conditional_t<is_wide, Int128, std::int64_t>;

  using Signed = std::make_signed_t<Bits>;

  static constexpr unsigned size_shift = SumTerms::size_shift(is_wide);
  static constexpr std::uint32_t exponent_offset = SumTerms::exponent_offset(is_wide);

  struct Placed {
    Integer term;
    Cell place;  ///< among the window's planes, or no_cell
  };

  [[nodiscard]] __device__ const Window& window() const {
    return terms_.sums.window;
  }
  [[nodiscard]] __device__ std::uint32_t first_exponent() const {
    return window().first * Window::plane_exponents - window().phase;
  }

  /// The bits of a Real, or of an integer that has their width and the sign of its type.
  template <class Own>
  [[nodiscard]] __device__ Bits widened(Own bits) const {
    const SampleType type = terms_.sums.type;
    if (sizeof(Own) == sizeof(Bits)) return bits;
    if (window().has_floats) return same_bits<Bits>(static_cast<Real>(double_of(bits, type)));
    return static_cast<Bits>(IntegerSum::of(bits, type).low);
  }

  [[nodiscard]] __device__ Placed place_integer(Bits bits) const {
    return {terms_.sums.keys.flip != 0 ? Integer{static_cast<Signed>(bits)} : Integer{bits}, 0};
  }

  /// A number's leading bits without its sign. It is 0 only for a zero.
  [[nodiscard]] __device__ static std::uint32_t size_of(Bits bits) {
    if constexpr (is_wide)
      return static_cast<std::uint32_t>(bits >> 32) << 1 |
             min(static_cast<std::uint32_t>(bits), 1U);
    return static_cast<std::uint32_t>(bits) << 1;
  }

  /// Whether each is a normal number within the window, or a zero that it takes.
  [[nodiscard]] __device__ bool are_ordinary(const Bits (&numbers)[thread_records]) {
    std::uint32_t least = ~0U;
    std::uint32_t greatest = 0;
#pragma unroll
    for (const Bits bits : numbers) {
      least = min(least, size_of(bits) - 1);
      greatest = max(greatest, size_of(bits));
    }
    if (least < terms_.sums.least_size - 1 || greatest >= terms_.sums.beyond_size) return false;
    least_ = min(least_, least);
    greatest_ = max(greatest_, greatest);
    return true;
  }

  /// Window::term_of() for those, in a few instructions.
  [[nodiscard]] __device__ Placed place_ordinary(Bits bits) const {
    constexpr Bits leading_one = Bits{1} << (is_wide ? 52 : 23);
    const std::uint32_t size = size_of(bits);
    const std::uint32_t offset =
        size == 0 ? 0 : (size >> size_shift) + exponent_offset - first_exponent();
    const auto whole =
        static_cast<Signed>(size == 0 ? 0 : (bits & (leading_one - 1)) | leading_one);
    const Integer mantissa = static_cast<Signed>(bits) < 0 ? -whole : whole;
    const std::uint32_t place = offset / Window::plane_exponents;
    return {mantissa << (offset - place * Window::plane_exponents), place};
  }

  [[nodiscard]] __device__ __noinline__ static Placed place_awkward(std::uint64_t* flags,
                                                                    double value) {
    const Window& window = layout().window;
    if (window.skips_nan && std::isnan(value)) return {0, no_cell};
    const Term term = window.term_of(value);
    if (term.exponent > 0) flag(flags, term.exponent);
    const std::uint32_t place = window.place_of(term);
    return {static_cast<Integer>(term.value.wide()), place < window.planes ? place : no_cell};
  }

  const TableTerms& terms_;
  std::uint32_t least_ = ~0U;  // of the sizes that it took, less 1
  std::uint32_t greatest_ = 0;
};

}  // namespace

const void* record_sums_kernel(TableKind table, Summing summing, bool is_wide) {
  return with_exact_sum_of(summing, [=]<class Sum>(Sum) {
    if (table == TableKind::totals) {
      return is_wide ? record_kernel_for<ExactSums<Sum, true, true>>()
                     : record_kernel_for<ExactSums<Sum, false, true>>();
    }
    return is_wide ? record_kernel_for<ExactSums<Sum, true, false>>()
                   : record_kernel_for<ExactSums<Sum, false, false>>();
  });
}

}  // namespace cohist::kernels::gpu
