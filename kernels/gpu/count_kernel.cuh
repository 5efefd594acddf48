// The skeleton of the kernels for contiguous samples: take some, bin them, add them to a Table.
#pragma once

#include <cstdint>
#include <type_traits>

#include "kernels/gpu/block.cuh"
#include "kernels/gpu/read_samples.cuh"

namespace cohist::kernels::gpu {

template <class Binner, class Table>
struct BinningReader {
  using Bits = typename Binner::Bits;

  __device__ void see(Bits bits) { table.add({binner.cell(bits)}); }

  __device__ void see(const Vector<Bits>& vector) {
    Cell cells[Vector<Bits>::size];
    if constexpr (has_threshold_for_each_guess) {
      if (!guess_cells(binner, vector, cells)) settle(vector, cells);
    } else {
      find_cells(binner, vector, cells);
    }
    table.add(cells);
  }

  /// Copies for each cell the first key in it to shared memory, if there is room. A cell that takes
  /// no look at a threshold gets 0. A barrier must follow.
  __device__ void share_thresholds() const {
    if constexpr (has_threshold_for_each_guess) {
      for (Cell cell = threadIdx.x; terms.thresholds > 0 && cell < terms.cells; cell += blockDim.x)
        first_keys()[cell] = cell - 1 < terms.thresholds ? binner.thresholds[cell - 1] : 0;
    }
  }

  static constexpr bool has_threshold_for_each_guess = requires {
    requires std::is_same_v<Binner, ScaleBinner<decltype(Binner::ruler)>>;
  };

  [[nodiscard]] __device__ Bits* first_keys() const {
    return reinterpret_cast<Bits*>(table_words + terms.thresholds_word);
  }

  /// A guess is the right cell or the one after. Looking at every sample's threshold in shared
  /// memory takes less than finding out which are in doubt.
  __device__ void settle(const Vector<Bits>& vector, Cell (&cells)[Vector<Bits>::size]) const {
    if (terms.thresholds == 0) return find_exact_cells(binner, vector, cells);
#pragma unroll
    for (unsigned index = 0; index < vector.size; ++index)
      cells[index] -= binner.keys.key(vector[index]) < first_keys()[cells[index]] ? 1 : 0;
  }

  const Binner& binner;
  Table& table;
  const TableTerms& terms;
};

template <class Binner, class Table>
__global__ void __launch_bounds__(max_block_threads)
    count_kernel(const __grid_constant__ Binner binner,
                 const __grid_constant__ KernelArguments arguments) {
  using Bits = typename Binner::Bits;
  Table table{arguments.table};
  BinningReader<Binner, Table> reader{binner, table, arguments.table};
  reader.share_thresholds();
  const bool claims = arguments.claiming.grid != nullptr;
  // Without a worklist the grid reads slab after slab, each about a table's capacity for a block.
  const std::uint64_t slab = support::lesser(std::uint64_t{Table::capacity} * gridDim.x,
                                             std::uint64_t{max_samples_at_once});
  support::Range range;
  const auto next = [&]() -> support::Range {
    if (claims) return claim_samples(arguments, sizeof(Bits));
    return {range.end, support::lesser(range.end + slab, arguments.count)};
  };

  if (threadIdx.x == 0) begin_block(arguments);
  range = next();
  while (!range.empty()) {
    table.clear([&] {
      // A warp probes neighbours, because each scattered load is a trip across the link.
      const std::uint32_t random =
          threadIdx.x / warp_threads * golden_ratio + threadIdx.x % warp_threads;
      const Bits bits = load<Bits>(arguments.samples,
                                   range.begin + random % static_cast<std::uint32_t>(range.size()));
      return binner.cell(arguments.swap_bytes ? byte_swapped(bits) : bits);
    });
    __syncthreads();
    // Capacities are at most 2^30, so that one range too many cannot wrap a counter.
    for (std::uint32_t counted = 0; !range.empty() && counted < Table::capacity; range = next()) {
      const auto count = static_cast<std::uint32_t>(range.size());
      read_samples<Bits>(arguments.samples + range.begin * sizeof(Bits), count,
                         arguments.swap_bytes, claims ? Readers::one_block() : Readers::grid(),
                         reader);
      counted += claims ? count : support::divide_up(count, gridDim.x);
    }
    __syncthreads();
    table.flush();
    __syncthreads();
  }
  if (threadIdx.x == 0) end_block(arguments);
}

template <class Table>
const void* count_kernel_for(const AnyBinner& binner) {
  return std::visit(
      []<class Binner>(const Binner&) {
        return reinterpret_cast<const void*>(&count_kernel<Binner, Table>);
      },
      binner);
}

}  // namespace cohist::kernels::gpu
