// Passing contiguous samples through a sieve of few brackets.
#include "kernels/gpu/bucket_cache.cuh"
#include "kernels/gpu/read_samples.cuh"

namespace cohist::kernels::gpu {
namespace {

/// Counts the samples below each bracket in registers. Few samples are in a bracket, but in a warp
/// nearly always one is. So each thread queues its own in shared memory, and the warp adds them to
/// their buckets together.
template <class Bits>
class Sifter {
 public:
  __device__ Sifter(const FewBrackets& sieve, const TableTerms& terms)
      : sieve_(sieve), terms_(terms) {}

  /// The whole block calls this, and flush() within 2^31 samples.
  __device__ void clear() {
    cache_of(terms_).clear();
    __syncthreads();
  }

  __device__ void see(Bits bits) { sift({sieve_.keys.key(bits)}); }

  __device__ void see(const Vector<Bits>& vector) {
    Bits keys[Vector<Bits>::size];
#pragma unroll
    for (unsigned index = 0; index < vector.size; ++index)
      keys[index] = sieve_.keys.key(vector[index]);
    sift(keys);
  }

  __device__ void flush() {
    __shared__ std::uint32_t below[FewBrackets::most];
    empty_queue(sieve_, terms_, queued_);
    queued_ = 0;
    for (unsigned one = threadIdx.x; one < sieve_.count; one += blockDim.x) below[one] = 0;
    __syncthreads();
#pragma unroll
    for (unsigned one = 0; one < FewBrackets::most; ++one) {
      if (below_[one] != 0 && one < sieve_.count) atomicAdd(below + one, below_[one]);
      below_[one] = 0;
    }
    __syncthreads();
    for (unsigned one = threadIdx.x; one < sieve_.count; one += blockDim.x) {
      add_to_total(terms_.totals, (sieve_.first_below_cell + one) * words_in<Bucket>, below[one]);
    }
    cache_of(terms_).flush();
    __syncthreads();
  }

 private:
  static constexpr unsigned queue_length = sift_queue_bytes / sizeof(Bits);

  // Unused brackets hold nothing, so their number need only be looked at this often.
  static constexpr unsigned brackets_at_once = 2;

  __device__ static Bits& queue(unsigned place) {
    return reinterpret_cast<Bits*>(table_words)[place * blockDim.x + threadIdx.x];
  }

  template <unsigned count>
  __device__ void sift(const Bits (&keys)[count]) {
    bool hits[count] = {};
#pragma unroll
    for (unsigned one = 0; one < FewBrackets::most; ++one) {
      if (one % brackets_at_once == 0 && one > 2 && one >= sieve_.count) break;
      const auto first = static_cast<Bits>(sieve_.brackets[one].first);
#pragma unroll
      for (unsigned index = 0; index < count; ++index) {
        if (keys[index] < first) ++below_[one];
        hits[index] |= keys[index] - first < static_cast<Bits>(sieve_.widths[one]);
      }
    }
#pragma unroll
    for (unsigned index = 0; index < count; ++index) {
      if (hits[index]) queue(queued_++) = keys[index];
    }
    if (!__any_sync(__activemask(), queued_ + Vector<Bits>::size > queue_length)) return;
    empty_queue(sieve_, terms_, queued_);
    queued_ = 0;
  }

  /// It follows the queues in shared memory.
  __device__ static BucketCache<Bits> cache_of(const TableTerms& terms) {
    auto* const after_queues = table_words + blockDim.x * sift_queue_bytes / sizeof *table_words;
    return {reinterpret_cast<typename BucketCache<Bits>::Slot*>(after_queues), terms.cells,
            terms.totals};
  }

  __device__ __noinline__ static void empty_queue(const FewBrackets& sieve, const TableTerms& terms,
                                                  unsigned queued) {
    const BucketCache<Bits> cache = cache_of(terms);
    for (unsigned place = 0; place < queued; ++place)
      cache.add(sieve.cell(queue(place)), queue(place));
  }

  const FewBrackets& sieve_;
  const TableTerms& terms_;
  std::uint32_t below_[FewBrackets::most] = {};
  unsigned queued_ = 0;
};

template <class Bits>
__global__ void __launch_bounds__(max_block_threads)
    sift_samples(const __grid_constant__ FewBrackets sieve,
                 const __grid_constant__ KernelArguments arguments) {
  constexpr std::uint64_t capacity = max_samples_at_once / 2;
  Sifter<Bits> sifter(sieve, arguments.table);
  const bool claims = arguments.claiming.grid != nullptr;
  support::Range range;
  const auto next = [&]() -> support::Range {
    if (claims) return claim_samples(arguments, sizeof(Bits));
    return {range.end, support::lesser(range.end + capacity, arguments.count)};
  };

  if (threadIdx.x == 0) begin_block(arguments);
  range = next();
  while (!range.empty()) {
    sifter.clear();
    for (std::uint32_t seen = 0; !range.empty() && seen < capacity; range = next()) {
      const auto count = static_cast<std::uint32_t>(range.size());
      read_samples<Bits>(arguments.samples + range.begin * sizeof(Bits), count, sieve.swap_bytes,
                         claims ? Readers::one_block() : Readers::grid(), sifter);
      seen += count;
    }
    sifter.flush();
  }
  if (threadIdx.x == 0) end_block(arguments);
}

}  // namespace

const void* sift_kernel(const FewBrackets& sieve) {
  return reinterpret_cast<const void*>(sieve.sample_bytes == 8 ? &sift_samples<std::uint64_t>
                                                               : &sift_samples<std::uint32_t>);
}

}  // namespace cohist::kernels::gpu
