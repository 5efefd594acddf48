// What every counting block has: its claims, its binning, and a table.
//
// A Table lives in shared memory, and all threads of the block call each of these:
//   clear(probe)   empties it; probe() gives each thread the cell of some upcoming sample
//   add(cells)     counts an array of cells
//   flush()        adds it to the totals in device memory, at least every `capacity` samples
#pragma once

#include <cstdint>
#include <new>

#include "kernels/binners.hpp"
#include "kernels/gpu/kernel_arguments.hpp"

namespace cohist::kernels::gpu {

/// Its multiples spread evenly over 32 bits.
inline constexpr std::uint32_t golden_ratio = 0x9e3779b1;

extern __shared__ __align__(16) std::uint32_t table_words[];

__device__ inline void add_to_total(std::uint64_t* totals, Cell cell, std::uint64_t amount) {
  atomicAdd(reinterpret_cast<unsigned long long*>(totals + cell), amount);
}

/// Returns whether no guess is in doubt.
template <class Binner, class Samples, unsigned count>
__device__ bool guess_cells(const Binner& binner, const Samples& samples, Cell (&cells)[count]) {
  typename Binner::Risk risk = 0;
#pragma unroll
  for (unsigned index = 0; index < count; ++index) {
    const auto guess = binner.guess(samples[index]);
    cells[index] = guess.cell;
    risk = support::greater(risk, guess.risk);
  }
  return !binner.is_doubtful(risk);
}

template <class Binner, class Samples, unsigned count>
__device__ void find_exact_cells(const Binner& binner, const Samples& samples,
                                 Cell (&cells)[count]) {
#pragma unroll
  for (unsigned index = 0; index < count; ++index) cells[index] = binner.cell(samples[index]);
}

/// Guesses the cells of some samples, and works them out exactly only if a guess is in doubt.
template <class Binner, class Samples, unsigned count>
__device__ void find_cells(const Binner& binner, const Samples& samples, Cell (&cells)[count]) {
  if constexpr (Guessing<Binner>) {
    if (guess_cells(binner, samples, cells)) return;
  }
  find_exact_cells(binner, samples, cells);
}

/// The state of a block that claims for itself. Only thread 0 uses it.
__device__ inline support::BlockWorker& block_worker() {
  __shared__ std::uint64_t room[sizeof(support::BlockWorker) / sizeof(std::uint64_t)];
  return *reinterpret_cast<support::BlockWorker*>(room);
}

/// Where the block's samples are staged, if they are. A block that claims gets a new buffer with
/// each chunk.
__device__ inline RecordSource& block_source() {
  __shared__ std::uint64_t room[sizeof(RecordSource) / sizeof(std::uint64_t)];
  return *reinterpret_cast<RecordSource*>(room);
}

// These four are not inlined, to keep them out of the hot loop's registers.

__device__ __noinline__ inline void begin_block(const KernelArguments& arguments) {
  if (blockIdx.x == 0) arguments.times->start = support::nanoseconds();
  if (arguments.claiming.grid == nullptr) return;
  new (&block_worker()) support::BlockWorker(arguments.claiming, blockIdx.x);
}

/// The block's next samples from the shared worklist.
__device__ __noinline__ inline support::Range claim_chunk(const KernelArguments& arguments) {
  __shared__ std::uint64_t begin, end;
  const bool staged = arguments.claiming.ring.buffers != nullptr;
  if (staged) __syncthreads();  // the last buffer is about to be given back
  if (threadIdx.x == 0) {
    const support::Range chunk = block_worker().next(arguments.claiming);
    begin = chunk.begin;
    end = chunk.end;
    if (staged) block_source() = {nullptr, begin, block_worker().buffer(arguments.claiming)};
  }
  __syncthreads();
  const support::Range chunk{begin, end};
  __syncthreads();  // or a slow warp could read the next chunk in place of this one
  return chunk;
}

/// The block's next samples, counted from `arguments.samples`. If they are staged, that is the
/// start of the ring.
__device__ __noinline__ inline support::Range claim_samples(const KernelArguments& arguments,
                                                            std::uint32_t sample_bytes) {
  const support::Range chunk = claim_chunk(arguments);
  if (arguments.claiming.ring.buffers == nullptr) return chunk;
  const auto first =
      static_cast<std::uint32_t>(block_source().buffer - arguments.samples) / sample_bytes;
  return {first, first + chunk.size()};
}

__device__ __noinline__ inline void end_block(const KernelArguments& arguments) {
  if (arguments.claiming.grid != nullptr) block_worker().finish(arguments.claiming, gridDim.x);
  arguments.times->end = support::nanoseconds();  // the last block to end writes last
}

}  // namespace cohist::kernels::gpu
