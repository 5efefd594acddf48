#include "kernels/gpu/launch.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "support/cuda_owners.hpp"

namespace cohist::kernels::gpu {
namespace {

using support::check;

// Room for 32 copies of 1,024 bins or 8 of 4,096; with 4 of those, an H200 was 8% slower. The rest
// of the 256 KiB is the L1 cache, through which the loads in flight pass.
constexpr std::size_t copies_budget_bytes = std::size_t{136} << 10;

// For the kernels' own shared variables.
constexpr std::size_t reserved_shared_bytes = 64;

struct Shape {
  unsigned blocks;
  unsigned block_threads;
  std::size_t shared_bytes = 0;
};

template <class... Arguments>
void launch_kernel(const void* kernel, Shape shape, cudaStream_t stream, Arguments... arguments) {
  std::array<void*, sizeof...(Arguments)> pointers{static_cast<void*>(&arguments)...};
  check(cudaLaunchKernel(kernel, dim3(shape.blocks), dim3(shape.block_threads), pointers.data(),
                         shape.shared_bytes, stream),
        "launch a kernel");
}

}  // namespace

CountKernel::CountKernel(const Counting& counting, const DeviceLimits& limits,
                         std::optional<unsigned> blocks, std::optional<unsigned> block_threads)
    : counting_(counting),
      block_threads_(block_threads.value_or(max_block_threads)),
      exact_blocks_(blocks.has_value()) {
  const std::size_t room = limits.block_shared_bytes - reserved_shared_bytes;
  const std::size_t table_bytes = counting.cells * sizeof(std::uint32_t);
  const std::size_t packed_bytes =
      ((counting.cells + 1) / 2 + block_threads_) * sizeof(std::uint32_t);
  if (table_bytes <= room) {
    kernel_ = replicated_table_kernel(counting.binner);
    copies_ = static_cast<std::uint32_t>(std::bit_floor(
        std::clamp<std::size_t>(std::min(room, copies_budget_bytes) / table_bytes, 1, 32)));
    shared_bytes_ = table_bytes * copies_;
  } else if (packed_bytes <= room) {
    kernel_ = packed_table_kernel(counting.binner);
    shared_bytes_ = packed_bytes;
  } else {
    kernel_ = global_table_kernel(counting.binner);
    shared_bytes_ = (2 * sizeof(std::uint32_t)) << hot_cells_log2;
  }
  // Always the same value, because other engines in the process share this setting.
  check(cudaFuncSetAttribute(kernel_, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             static_cast<int>(room)),
        "load a kernel");
  int per_multiprocessor = 0;
  check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(
            &per_multiprocessor, kernel_, static_cast<int>(block_threads_), shared_bytes_),
        "size a launch");
  blocks_ = blocks.value_or(limits.multiprocessors *
                            static_cast<unsigned>(std::max(per_multiprocessor, 1)));
}

void CountKernel::launch(CountArguments arguments, std::uint64_t bytes, unsigned most_blocks,
                         cudaStream_t stream) const {
  arguments.swap_bytes = counting_.swap_bytes;
  arguments.cells = counting_.cells;
  arguments.copies = copies_;
  const std::uint64_t tiles = bytes / (std::uint64_t{block_threads_} * thread_batch_bytes);
  const auto wanted = std::min<std::uint64_t>(tiles, std::min(most_blocks, blocks_));
  const unsigned blocks = exact_blocks_ ? blocks_ : std::max(static_cast<unsigned>(wanted), 1U);
  std::visit(
      [&](const auto& binner) {
        launch_kernel(kernel_, {blocks, block_threads_, shared_bytes_}, stream, binner, arguments);
      },
      counting_.binner);
}

void launch_publish(std::uint64_t* totals, std::uint64_t* destination, std::uint32_t cells,
                    bool to_shared_histogram, cudaStream_t stream) {
  constexpr unsigned block_threads = 256;
  launch_kernel(publish_kernel(to_shared_histogram),
                {support::divide_up(cells, block_threads), block_threads}, stream, totals,
                destination, cells);
}

void launch_extent(const AnyKeyScan& scan, const std::byte* samples, std::uint64_t count,
                   KeyExtent* result, const DeviceLimits& limits, cudaStream_t stream) {
  std::visit(
      [&](const auto& typed) {
        launch_kernel(extent_kernel(scan), {limits.multiprocessors, max_block_threads}, stream,
                      typed, samples, count, result);
      },
      scan);
}

}  // namespace cohist::kernels::gpu
