// Summing the weights or values of records exactly.
#include "kernels/gpu/record_kernel.cuh"
#include "kernels/gpu/sum_table.cuh"

namespace cohist::kernels::gpu {
namespace {

__device__ void flag(std::uint64_t* flags, std::uint32_t exponent) {
  std::uint64_t& word = flags[exponent / Window::flag_exponents];
  if (word == 0) word = 1;
}

template <class Sum, bool is_wide, bool direct>
class ExactSums : public SumTable<Sum, is_wide, direct> {
 public:
  __device__ explicit ExactSums(const TableTerms& terms)
      : SumTable<Sum, is_wide, direct>(terms), terms_(terms) {}

  __device__ void add(const Tile& tile, const TileCells& found) {
    Bits keys[thread_records];
    Bits numbers[thread_records];
    with_bits_of(layout().weights(), [&]<class Own>(Own) {
      if constexpr (sizeof(Own) <= sizeof(Bits)) {
        const Group<Own> group = tile.read<Own>(layout().weights());
#pragma unroll
        for (unsigned index = 0; index < thread_records; ++index) {
          keys[index] = terms_.sums.keys.key(group[index]);
          numbers[index] = widened(group[index]);
        }
      }
    });
#pragma unroll
    for (unsigned index = 0; index < thread_records; ++index) {
      if ((found.counted >> index & 1) == 0) continue;
      const Placed own = place(numbers[index]);
      if (own.place == no_cell) continue;
      this->add_to(found.cells[index] * window().planes + own.place,
                   Sum::of_term(keys[index], own.term));
    }
  }

  __device__ void flush() {
    if (least_ <= greatest_) {
      flag(terms_.sums.flags, least_ + first_exponent());
      flag(terms_.sums.flags, greatest_ + first_exponent());
    }
    SumTable<Sum, is_wide, direct>::flush();
  }

 private:
  using Bits = std::conditional_t<is_wide, std::uint64_t, std::uint32_t>;
  using Real = std::conditional_t<is_wide, double, float>;
  using Integer = std::conditional_t<is_wide, Int128, std::int64_t>;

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

  /// Window::term_of(), for the normal numbers within the window in a few instructions.
  [[nodiscard]] __device__ Placed place(Bits bits) {
    using Signed = std::make_signed_t<Bits>;
    if (!window().has_floats)
      return {terms_.sums.keys.flip != 0 ? Integer{static_cast<Signed>(bits)} : Integer{bits}, 0};
    constexpr unsigned fraction_bits = is_wide ? 52 : 23;
    constexpr std::uint32_t fields = is_wide ? 2048 : 256;
    constexpr Bits leading_one = Bits{1} << fraction_bits;
    const auto field = static_cast<std::uint32_t>(bits >> fraction_bits) % fields;
    const std::uint32_t offset = field + (2048 - fields) / 2 - first_exponent();
    const bool is_normal = field - 1 < fields - 2 && (!is_wide || window().dropped_bits == 0);
    if (!is_normal || offset >= window().planes * Window::plane_exponents) {
      const std::uint32_t home = window().home - window().first;
      if (bits << 1 == 0) return {0, home < window().planes ? home : no_cell};
      return place_awkward(terms_.sums.flags, same_bits<Real>(bits));
    }
    least_ = min(least_, offset);
    greatest_ = max(greatest_, offset);
    const auto size = static_cast<Signed>((bits & (leading_one - 1)) | leading_one);
    const Integer mantissa = static_cast<Signed>(bits) < 0 ? -size : size;
    return {mantissa << offset % Window::plane_exponents, offset / Window::plane_exponents};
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
  std::uint32_t least_ = ~0U;  // of the exponents that it took, counted from the window's first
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
