// Passing contiguous samples through a sieve of few brackets.
#include <cooperative_groups.h>
#include <cooperative_groups/scan.h>

#include "kernels/gpu/bucket_cache.cuh"
#include "kernels/gpu/read_samples.cuh"

namespace cohist::kernels::gpu {
namespace {

// Three quantiles and the mark for NaN.
constexpr unsigned usual_brackets = 4;

/// Returns key - first, and takes 1 from `borrows` if that wraps. The compiler's own code for a
/// conditional count takes three instructions more.
template <class Bits>
__device__ Bits subtract(Bits key, Bits first, std::uint32_t& borrows) {
  Bits offset;
  if constexpr (sizeof(Bits) == 4) {
    asm("sub.cc.u32 %0, %2, %3; subc.u32 %1, %1, 0;"
        : "=r"(offset), "+r"(borrows)
        : "r"(key), "r"(first));
  } else {
    asm("sub.cc.u64 %0, %2, %3; subc.u32 %1, %1, 0;"
        : "=l"(offset), "+r"(borrows)
        : "l"(key), "l"(first));
  }
  return offset;
}

/// Counts the samples below each bracket in registers. Few samples are in a bracket, but in a warp
/// nearly always one is. So each thread queues its own in shared memory, and the warp adds them to
/// their buckets together.
template <class Bits, unsigned most_brackets>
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
    __shared__ std::uint32_t below[most_brackets];
    empty_queue();
    for (unsigned one = threadIdx.x; one < sieve_.count; one += blockDim.x) below[one] = 0;
    __syncthreads();
#pragma unroll
    for (unsigned one = 0; one < most_brackets; ++one) {
      if (borrows_[one] != 0 && one < sieve_.count) atomicAdd(below + one, 0 - borrows_[one]);
      borrows_[one] = 0;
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

  __device__ static Bits& queue(unsigned place) {
    return reinterpret_cast<Bits*>(table_words)[place * blockDim.x + threadIdx.x];
  }

  template <unsigned count>
  __device__ void sift(const Bits (&keys)[count]) {
    bool hits[count] = {};
#pragma unroll
    for (unsigned one = 0; one < most_brackets; ++one) {
      if (one >= usual_brackets && one >= sieve_.count) break;  // an unused one holds nothing
      const auto first = static_cast<Bits>(sieve_.brackets[one].first);
#pragma unroll
      for (unsigned index = 0; index < count; ++index) {
        hits[index] |=
            subtract(keys[index], first, borrows_[one]) < static_cast<Bits>(sieve_.widths[one]);
      }
    }
#pragma unroll
    for (unsigned index = 0; index < count; ++index) {
      if (hits[index]) queue(queued_++) = keys[index];
    }
    const unsigned together = __activemask();
    if (!__any_sync(together, queued_ + Vector<Bits>::size > queue_length)) return;
    empty_queue();
    __syncwarp(together);  // or those with shorter queues would go on alone, for good
  }

  /// It follows the queues in shared memory.
  __device__ static BucketCache<Bits> cache_of(const TableTerms& terms) {
    auto* const after_queues = table_words + blockDim.x * sift_queue_bytes / sizeof *table_words;
    return {reinterpret_cast<typename BucketCache<Bits>::Slot*>(after_queues), terms.cells,
            terms.totals};
  }

  /// The threads that are here together claim their room at once.
  __device__ __noinline__ static void keep(const FewBrackets& sieve, std::uint64_t* totals,
                                           unsigned queued) {
    const auto together = cooperative_groups::coalesced_threads();
    const unsigned end = cooperative_groups::inclusive_scan(together, queued);
    const unsigned last = together.size() - 1;
    std::uint64_t first = 0;
    if (together.thread_rank() == last && end > 0)
      first = add_to_word(totals[sieve.kept_word()], end);
    first = together.shfl(first, last) + end - queued;
    for (unsigned place = 0; place < queued && first + place < sieve.kept.room; ++place)
      reinterpret_cast<Bits*>(sieve.kept.values)[first + place] = sieve.keys.bits(queue(place));
  }

  __device__ void empty_queue() {
    if (sieve_.kept.values != nullptr) keep(sieve_, terms_.totals, queued_);
#pragma unroll 1
    while (queued_ > 0) {
      const Bits key = queue(--queued_);
      cache_of(terms_).add(sieve_.cell(key), key);
    }
  }

  const FewBrackets& sieve_;
  const TableTerms& terms_;
  std::uint32_t borrows_[most_brackets] = {};
  unsigned queued_ = 0;
};

// With one block to a multiprocessor a thread has 64 registers, which it needs.
template <class Bits, unsigned most_brackets>
__global__ void __launch_bounds__(max_block_threads, 1)
    sift_samples(const __grid_constant__ FewBrackets sieve,
                 const __grid_constant__ KernelArguments arguments) {
  constexpr std::uint64_t capacity = max_samples_at_once / 2;
  Sifter<Bits, most_brackets> sifter(sieve, arguments.table);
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
  const auto kernel_for = [&]<class Bits>(Bits) {
    return reinterpret_cast<const void*>(sieve.count <= usual_brackets
                                             ? &sift_samples<Bits, usual_brackets>
                                             : &sift_samples<Bits, FewBrackets::most>);
  };
  return sieve.sample_bytes == 8 ? kernel_for(std::uint64_t{}) : kernel_for(std::uint32_t{});
}

}  // namespace cohist::kernels::gpu
