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

  /// Blocks are whole warps.
  __device__ void report(KeyExtent* result) const {
    unsigned long long least = min;
    unsigned long long greatest = max;
    for (int lanes = 16; lanes > 0; lanes /= 2) {
      least = support::lesser(least, __shfl_xor_sync(~0U, least, lanes));
      greatest = support::greater(greatest, __shfl_xor_sync(~0U, greatest, lanes));
    }
    if (threadIdx.x % 32 != 0) return;
    atomicMin(reinterpret_cast<unsigned long long*>(&result->min), least);
    atomicMax(reinterpret_cast<unsigned long long*>(&result->max), greatest);
  }

  KeyScan<Bits> scan;
  Bits min = Keys<Bits>::all_bits;
  Bits max = 0;
};

template <class Bits>
__global__ void __launch_bounds__(max_block_threads)
    find_extent(KeyScan<Bits> scan, const std::byte* samples, std::uint64_t count,
                KeyExtent* result) {
  ExtentReader<Bits> reader{scan};
  for (std::uint64_t first = 0; first < count; first += max_samples_at_once) {
    const std::uint64_t slab = support::lesser(count - first, std::uint64_t{max_samples_at_once});
    read_samples<Bits>(samples + first * sizeof(Bits), static_cast<std::uint32_t>(slab),
                       scan.swap_bytes, Readers::grid(), reader);
  }
  reader.report(result);
}

template <class Bits>
__global__ void __launch_bounds__(max_block_threads)
    find_column_extent(KeyScan<Bits> scan, RecordSource source, unsigned column,
                       std::uint64_t count, KeyExtent* result) {
  fetch_layout(source);
  ExtentReader<Bits> reader{scan};
  for (std::uint64_t first = blockIdx.x * Tile::size(); first < count;
       first += gridDim.x * Tile::size()) {
    const Tile tile(source, {first, count});
    const Group<Bits> samples = tile.read<Bits>(layout().operands[column]);
    const unsigned counted = tile.unmasked();
#pragma unroll
    for (unsigned index = 0; index < thread_records; ++index) {
      if ((counted >> index & 1) != 0) reader.see(samples[index]);
    }
  }
  reader.report(result);
}

}  // namespace

const void* column_extent_kernel(const AnyKeyScan& scan) {
  return std::visit(
      []<class Bits>(const KeyScan<Bits>&) {
        return reinterpret_cast<const void*>(&find_column_extent<Bits>);
      },
      scan);
}

const void* extent_kernel(const AnyKeyScan& scan) {
  return std::visit(
      []<class Bits>(const KeyScan<Bits>&) {
        return reinterpret_cast<const void*>(&find_extent<Bits>);
      },
      scan);
}

}  // namespace cohist::kernels::gpu
