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

  KeyScan<Bits> scan;
  Bits min = Keys<Bits>::all_bits;
  Bits max = 0;
};

/// Blocks are whole warps.
template <class Bits>
__global__ void __launch_bounds__(max_block_threads)
    find_extent(KeyScan<Bits> scan, const std::byte* samples, std::uint64_t count,
                KeyExtent* result) {
  ExtentReader<Bits> reader{scan};
  for (std::uint64_t first = 0; first < count; first += max_samples_at_once) {
    const std::uint64_t slab = support::lesser(count - first, std::uint64_t{max_samples_at_once});
    read_samples<Bits>(samples + first * sizeof(Bits), static_cast<std::uint32_t>(slab),
                       scan.swap_bytes, Team::grid(), reader);
  }
  unsigned long long min = reader.min;
  unsigned long long max = reader.max;
  for (int lanes = 16; lanes > 0; lanes /= 2) {
    min = support::lesser(min, __shfl_xor_sync(~0U, min, lanes));
    max = support::greater(max, __shfl_xor_sync(~0U, max, lanes));
  }
  if (threadIdx.x % 32 == 0) {
    atomicMin(reinterpret_cast<unsigned long long*>(&result->min), min);
    atomicMax(reinterpret_cast<unsigned long long*>(&result->max), max);
  }
}

}  // namespace

const void* extent_kernel(const AnyKeyScan& scan) {
  return std::visit(
      []<class Bits>(const KeyScan<Bits>&) {
        return reinterpret_cast<const void*>(&find_extent<Bits>);
      },
      scan);
}

}  // namespace cohist::kernels::gpu
