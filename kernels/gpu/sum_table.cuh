#pragma once

#include "kernels/gpu/block.cuh"

namespace cohist::kernels::gpu {

/// Adds to copies of a table in shared memory, or else to the totals. The hardware merges no such
/// additions, so each thread first sums its own for as long as they go to one cell.
template <class Sum, bool direct>
class SumTable {
 public:
  static constexpr bool is_direct = direct;
  static constexpr unsigned cell_words = words_in<Sum>;
  static constexpr std::uint32_t capacity = 1U << 30;

  __device__ explicit SumTable(const TableTerms& terms) : terms_(terms) {}

  template <class Probe>
  __device__ void clear(const Probe&) {
    const std::uint32_t words = terms_.cells * terms_.copies * cell_words;
    for (std::uint32_t word = threadIdx.x; !direct && word < words; word += blockDim.x)
      table()[word] = 0;
  }

  __device__ void add_to(Cell cell, const Sum& sum) {
    if (cell != run_cell_) end_run();
    run_cell_ = cell;
    run_ += sum;
  }

  __device__ void flush() {
    end_run();
    __syncthreads();
    for (Cell cell = threadIdx.x; !direct && cell < terms_.cells; cell += blockDim.x) {
      Sum sum{};
      for (std::uint32_t turn = 0; turn < terms_.copies; ++turn) {
        sum += load_sum<Sum>(in_table(cell, cell + turn));
      }
      if (!sum.is_zero()) sum.add_atomically_to(in_totals(cell));
    }
  }

 private:
  __device__ static std::uint64_t* table() { return reinterpret_cast<std::uint64_t*>(table_words); }

  [[nodiscard]] __device__ std::uint64_t* in_table(Cell cell, std::uint32_t copy) const {
    return table() + (cell * terms_.copies + (copy & (terms_.copies - 1))) * cell_words;
  }
  [[nodiscard]] __device__ std::uint64_t* in_totals(Cell cell) const {
    return terms_.totals + std::size_t{cell} * cell_words;
  }

  __device__ void end_run() {
    if (run_.is_zero()) return;
    run_.add_atomically_to(direct ? in_totals(run_cell_) : in_table(run_cell_, threadIdx.x));
    run_ = {};
  }

  const TableTerms& terms_;
  Cell run_cell_ = 0;
  Sum run_{};
};

}  // namespace cohist::kernels::gpu
