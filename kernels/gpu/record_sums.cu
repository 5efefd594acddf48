// Summing the weights or values of records exactly.
#include "kernels/gpu/record_kernel.cuh"
#include "kernels/gpu/sum_table.cuh"

namespace cohist::kernels::gpu {
namespace {

template <class Sum, bool is_wide, bool direct>
class ExactSums : public SumTable<Sum, is_wide, direct> {
 public:
  __device__ explicit ExactSums(const TableTerms& terms)
      : SumTable<Sum, is_wide, direct>(terms), flags_(terms.totals + layout().words_of_cells()) {}

  __device__ void add(const Tile& tile, const TileCells& found) {
    using Bits = std::conditional_t<is_wide, std::uint64_t, std::uint32_t>;
    Bits stored[thread_records];
    with_bits_of(layout().weights(), [&]<class Own>(Own) {
      if constexpr (sizeof(Own) <= sizeof(Bits)) {
        const Group<Own> group = tile.read<Own>(layout().weights());
#pragma unroll
        for (unsigned index = 0; index < thread_records; ++index) stored[index] = group[index];
      }
    });
#pragma unroll
    for (unsigned index = 0; index < thread_records; ++index) {
      if ((found.counted >> index & 1) != 0) add(found.cells[index], stored[index]);
    }
  }

  __device__ void flush() {
    if (greatest_ > 0) {
      flag(least_less_one_ + 1);
      flag(greatest_);
    }
    SumTable<Sum, is_wide, direct>::flush();
  }

 private:
  template <class Bits>
  __device__ void add(Cell cell, Bits stored) {
    const Window& window = layout().window;
    Term term{};
    std::uint64_t key = 0;
    with_bits_of(layout().weights(), [&]<class Own>(Own) {
      if constexpr (sizeof(Own) <= sizeof(Bits)) {
        term = window.term_of(static_cast<Own>(stored), layout().weights().type);
        if (std::is_same_v<Sum, Moments>) key = layout().values.keys.key(static_cast<Own>(stored));
      }
    });
    if (std::is_same_v<Sum, Moments> && window.skips_nan && key > layout().values.keys.last_number)
      return;
    const std::uint32_t place = window.place_of(term);
    if (place >= window.planes) return term.exponent > 0 ? flag(term.exponent) : void();
    least_less_one_ = min(least_less_one_, term.exponent - 1);
    greatest_ = max(greatest_, term.exponent);
    if constexpr (is_wide) {
      this->add_to(cell * window.planes + place, Sum::of_term(key, term.value.wide()));
    } else {
      this->add_to(cell * window.planes + place, Sum::of_term(key, term.value.narrow()));
    }
  }

  __device__ void flag(std::uint32_t exponent) const {
    std::uint64_t& word = flags_[exponent / Window::flag_exponents];
    if (word == 0) word = 1;
  }

  std::uint64_t* flags_;
  std::uint32_t least_less_one_ = ~0U;  // of the exponents, of which 0 does not count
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
