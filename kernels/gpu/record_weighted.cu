// Summing weighted values exactly, by group or by bucket.
#include "kernels/gpu/find_buckets.cuh"
#include "kernels/gpu/sum_table.cuh"

namespace cohist::kernels::gpu {
namespace {

template <bool direct>
class WeightedSums : public SumTable<Moments, true, direct> {
 public:
  __device__ explicit WeightedSums(const TableTerms& terms)
      : SumTable<Moments, true, direct>(terms), terms_(terms) {
    fetch_brackets<std::uint64_t>();
  }

  __device__ void add(const Tile& tile, const TileCells& groups) {
    const FoundBuckets<std::uint64_t> found(tile, groups);
    Cell any = no_cell;
#pragma unroll
    for (const Cell cell : found.cells) any &= cell;
    if (any == no_cell) return;
    double weights[thread_records];
    with_bits_of(layout().weights(), [&]<class Bits>(Bits) {
      const Group<Bits> stored = tile.read<Bits>(layout().weights());
#pragma unroll
      for (unsigned index = 0; index < thread_records; ++index)
        weights[index] = double_of(stored[index], layout().weights().type);
    });
#pragma unroll
    for (unsigned index = 0; index < thread_records; ++index) {
      if (found.cells[index] == no_cell) continue;
      const Placed placed =
          place(terms_.sums.flags, found.cells[index], found.keys[index], weights[index]);
      if (placed.cell != no_cell)
        this->add_to(placed.cell, Moments::of_term(found.keys[index], placed.term.wide()));
    }
  }

 private:
  struct Placed {
    Lanes term;
    Cell cell;  ///< with its plane
  };

  [[nodiscard]] __device__ __noinline__ static Placed place(std::uint64_t* flags, Cell cell,
                                                            std::uint64_t key, double weight) {
    const Weighing& weighing = layout().weighing;
    const SortKeys& order = layout().values.keys;
    const bool is_skipped = weighing.skips_nan && key > order.last_number;
    double summand = 0;
    if (is_refused(weight, is_skipped)) {
      cell = layout().refused_cell();
    } else if (is_skipped) {
      return {{}, no_cell};
    } else {
      with_bits_of(layout().numbers(), [&]<class Bits>(Bits) {
        summand = weighing.summand_of(weight, order.bits(static_cast<Bits>(key)),
                                      layout().numbers().type, cell);
      });
    }
    const Window& window = layout().window;
    const Term term = window.term_of(summand);
    if (term.exponent > 0) flag(flags, term.exponent);
    const std::uint32_t plane = window.place_of(term);
    return {term.value, plane < window.planes ? cell * window.planes + plane : no_cell};
  }

  const TableTerms& terms_;
};

}  // namespace

const void* record_weighted_kernel(TableKind table) {
  return table == TableKind::totals ? record_kernel_for<WeightedSums<true>>()
                                    : record_kernel_for<WeightedSums<false>>();
}

}  // namespace cohist::kernels::gpu
