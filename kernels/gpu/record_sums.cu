// Summing the weights of records.
#include "kernels/gpu/record_kernel.cuh"

namespace cohist::kernels::gpu {
namespace {

/// Widens each weight to the first word of its Sum, and returns the type of those words.
template <class Sum>
__device__ SampleType read_weights(const Tile& tile, std::uint64_t (&words)[thread_records]) {
  const SampleType type = layout().weights().type;
  with_bits_of(layout().weights(), [&]<class Bits>(Bits) {
    const Group<Bits> weights = tile.read<Bits>(layout().weights());
#pragma unroll
    for (unsigned index = 0; index < thread_records; ++index) {
      const auto [first, second] = Sum::of(weights[index], type);
      words[index] = same_bits<std::uint64_t>(first);
    }
  });
  if (std::is_same_v<Sum, RealSum>) return SampleType::f64;
  return type == SampleType::u64 ? type : SampleType::i64;
}

/// Adds to copies of a table in shared memory, or else to the totals. The hardware merges no such
/// additions, so each thread first sums its own for as long as they go to one cell.
template <class Sum, bool direct>
class Sums {
 public:
  static constexpr bool is_direct = direct;
  static constexpr unsigned cell_words = sum_words;
  static constexpr std::uint32_t capacity = 1U << 30;

  __device__ explicit Sums(const TableTerms& terms) : terms_(terms) {}

  template <class Probe>
  __device__ void clear(const Probe&) {
    const std::uint32_t words = terms_.cells * terms_.copies * sum_words;
    for (std::uint32_t word = threadIdx.x; !direct && word < words; word += blockDim.x)
      table()[word] = 0;
  }

  __device__ void add(const Tile& tile, const TileCells& found) {
    std::uint64_t weights[thread_records];
    const SampleType type = read_weights<Sum>(tile, weights);
#pragma unroll
    for (unsigned index = 0; index < thread_records; ++index) {
      if ((found.counted >> index & 1) == 0) continue;
      if (found.cells[index] != run_cell_) end_run();
      run_cell_ = found.cells[index];
      run_ += Sum::of(weights[index], type);
    }
  }

  __device__ void flush() {
    end_run();
    __syncthreads();
    for (Cell cell = threadIdx.x; !direct && cell < terms_.cells; cell += blockDim.x) {
      Sum sum{};
      for (std::uint32_t turn = 0; turn < terms_.copies; ++turn) {
        sum += load_sum<Sum>(in_table(cell, cell + turn));
      }
      if (!sum.is_zero()) sum.template add_atomically_to<Scope::side>(in_totals(cell));
    }
  }

 private:
  __device__ static std::uint64_t* table() {
    return reinterpret_cast<std::uint64_t*>(table_words);
  }

  [[nodiscard]] __device__ std::uint64_t* in_table(Cell cell, std::uint32_t copy) const {
    return table() + (cell * terms_.copies + (copy & (terms_.copies - 1))) * sum_words;
  }
  [[nodiscard]] __device__ std::uint64_t* in_totals(Cell cell) const {
    return terms_.totals + std::size_t{cell} * sum_words;
  }

  __device__ void end_run() {
    if (run_.is_zero()) return;
    run_.template add_atomically_to<Scope::side>(direct ? in_totals(run_cell_)
                                                        : in_table(run_cell_, threadIdx.x));
    run_ = {};
  }

  const TableTerms& terms_;
  Cell run_cell_ = 0;
  Sum run_{};
};

}  // namespace

const void* record_sums_kernel(TableKind table, Summing summing) {
  return with_sum_of(summing, [table]<class Sum>(Sum) {
    return table == TableKind::totals ? record_kernel_for<Sums<Sum, true>>()
                                      : record_kernel_for<Sums<Sum, false>>();
  });
}

}  // namespace cohist::kernels::gpu
