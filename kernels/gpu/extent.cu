#include "kernels/gpu/read_records.cuh"
#include "kernels/gpu/read_samples.cuh"

namespace cohist::kernels::gpu {
namespace {

template <class Bits>
struct ExtentReader {
  __device__ void see(Bits bits) { scan.see(bits, min, max); }
  __device__ void see(const Vector<Bits>& vector) {
#pragma unroll
    for (unsigned index = 0; index < vector.size; ++index) see(vector[index]);
  }

  /// Into the words of a KeyExtent. Blocks are whole warps.
  __device__ void add_to_totals(const KernelArguments& arguments) const {
    unsigned long long least = min;
    unsigned long long greatest = max;
    for (int lanes = 16; lanes > 0; lanes /= 2) {
      least = support::lesser(least, __shfl_xor_sync(~0U, least, lanes));
      greatest = support::greater(greatest, __shfl_xor_sync(~0U, greatest, lanes));
    }
    if (threadIdx.x % 32 != 0) return;
    auto* const words = reinterpret_cast<unsigned long long*>(arguments.table.totals);
    atomicMax(words, ~least);
    atomicMax(words + 1, greatest);
    if (threadIdx.x == 0) arguments.times->end = support::nanoseconds();
  }

  KeyScan<Bits> scan;
  Bits min = Keys<Bits>::all_bits;
  Bits max = 0;
};

template <class Bits>
__global__ void __launch_bounds__(max_block_threads)
    find_extent(const __grid_constant__ ColumnScan<Bits> column,
                const __grid_constant__ KernelArguments arguments) {
  if (blockIdx.x == 0 && threadIdx.x == 0) arguments.times->start = support::nanoseconds();
  ExtentReader<Bits> reader{column.scan};
  for (std::uint64_t first = 0; first < arguments.count; first += max_samples_at_once) {
    const std::uint64_t slab =
        support::lesser(arguments.count - first, std::uint64_t{max_samples_at_once});
    read_samples<Bits>(arguments.samples + first * sizeof(Bits), static_cast<std::uint32_t>(slab),
                       column.scan.swap_bytes, Readers::grid(), reader);
  }
  reader.add_to_totals(arguments);
}

template <class Bits>
__global__ void __launch_bounds__(max_block_threads)
    find_extent_in_records(const __grid_constant__ ColumnScan<Bits> column,
                           const __grid_constant__ KernelArguments arguments) {
  if (blockIdx.x == 0 && threadIdx.x == 0) arguments.times->start = support::nanoseconds();
  fetch_layout(column.source);
  ExtentReader<Bits> reader{column.scan};
  const std::uint64_t end = column.source.first + arguments.count;
  // A tile begins at a multiple of its size, or it would end early and leave a gap.
  const std::uint64_t origin = column.source.buffer != nullptr ? column.source.first : 0;
  const std::uint64_t start = column.source.first - (column.source.first - origin) % Tile::size();
  for (std::uint64_t first = start + blockIdx.x * Tile::size(); first < end;
       first += gridDim.x * Tile::size()) {
    const Tile tile(column.source, {support::greater(first, column.source.first),
                                    support::lesser(first + Tile::size(), end)});
    const Group<Bits> samples = tile.read<Bits>(layout().operands[column.index]);
    const unsigned counted = tile.unmasked();
#pragma unroll
    for (unsigned index = 0; index < thread_records; ++index) {
      if ((counted >> index & 1) != 0) reader.see(samples[index]);
    }
  }
  reader.add_to_totals(arguments);
}

}  // namespace

const void* extent_kernel(const AnyKeyScan& scan, bool in_records) {
  return std::visit(
      [=]<class Bits>(const KeyScan<Bits>&) {
        return reinterpret_cast<const void*>(in_records ? &find_extent_in_records<Bits>
                                                        : &find_extent<Bits>);
      },
      scan);
}

}  // namespace cohist::kernels::gpu
