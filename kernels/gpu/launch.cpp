#include "kernels/gpu/launch.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <string>

#include "support/cuda_owners.hpp"

namespace cohist::kernels::gpu {
namespace {

using support::check;

// Room for 32 copies of 1,024 bins or 8 of 4,096; with 4 of those, an H200 was 8% slower. The rest
// of the 256 KiB is the L1 cache, through which the loads in flight pass.
constexpr std::size_t copies_budget_bytes = std::size_t{136} << 10;

// For the kernels' own shared variables.
constexpr std::size_t reserved_shared_bytes = sizeof(support::BlockWorker) + 64;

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

CountKernel::CountKernel(const Counting& counting, const DeviceLimits& limits, Kernel method,
                         std::optional<unsigned> blocks, std::optional<unsigned> block_threads)
    : counting_(counting),
      block_threads_(block_threads.value_or(max_block_threads)),
      exact_blocks_(blocks.has_value()) {
  const std::size_t room = limits.block_shared_bytes - reserved_shared_bytes;
  if (method == Kernel::tuned) {
    use_tuned_table(room);
  } else {
    use_simple_table(method, room, block_threads.has_value());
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

void CountKernel::use_tuned_table(std::size_t room) {
  const std::size_t table_bytes = counting_.cells * sizeof(std::uint32_t);
  const std::size_t packed_bytes =
      ((counting_.cells + 1) / 2 + block_threads_) * sizeof(std::uint32_t);
  if (table_bytes <= room) {
    kernel_ = replicated_table_kernel(counting_.binner);
    copies_ = static_cast<std::uint32_t>(std::bit_floor(
        std::clamp<std::size_t>(std::min(room, copies_budget_bytes) / table_bytes, 1, 32)));
    shared_bytes_ = table_bytes * copies_;
  } else if (packed_bytes <= room) {
    kernel_ = packed_table_kernel(counting_.binner);
    shared_bytes_ = packed_bytes;
  } else {
    kernel_ = hot_cell_table_kernel(counting_.binner);
    shared_bytes_ = (2 * sizeof(std::uint32_t)) << hot_cells_log2;
  }
}

void CountKernel::use_simple_table(Kernel method, std::size_t room, bool exact_block_threads) {
  if (method == Kernel::global) {
    kernel_ = no_table_kernel(counting_.binner);
    return;
  }
  const std::size_t table_bytes = counting_.cells * sizeof(std::uint32_t);
  if (method == Kernel::warp && !exact_block_threads) {
    block_threads_ = static_cast<unsigned>(
        std::clamp<std::size_t>(room / table_bytes * warp_threads, warp_threads, block_threads_));
  }
  kernel_ = (method == Kernel::warp ? warp_tables_kernel : block_table_kernel)(counting_.binner);
  copies_ = method == Kernel::warp ? support::divide_up(block_threads_, warp_threads) : 1;
  shared_bytes_ = table_bytes * copies_;
  if (shared_bytes_ <= room) return;
  throw DeviceError(std::string(method == Kernel::warp ? "the warp" : "the block") +
                    " kernel needs " + std::to_string(shared_bytes_) +
                    " bytes of shared memory for these bins, and this GPU has " +
                    std::to_string(room) + (copies_ > 1 ? "; try fewer block threads" : ""));
}

unsigned CountKernel::blocks_for(std::uint64_t bytes, unsigned most) const {
  if (exact_blocks_) return blocks_;
  const std::uint64_t tiles = bytes / (std::uint64_t{block_threads_} * thread_batch_bytes);
  return static_cast<unsigned>(std::clamp<std::uint64_t>(tiles, 1, std::min(most, blocks_)));
}

void CountKernel::launch(CountArguments arguments, unsigned blocks, cudaStream_t stream) const {
  arguments.swap_bytes = counting_.swap_bytes;
  arguments.cells = counting_.cells;
  arguments.copies = copies_;
  std::visit(
      [&](const auto& binner) {
        launch_kernel(kernel_, {blocks, block_threads_, shared_bytes_}, stream, binner, arguments);
      },
      counting_.binner);
}

void launch_publish(std::uint64_t* totals, std::uint64_t* destination, std::uint32_t cells,
                    bool to_shared_histogram, support::Stamp* stamp, cudaStream_t stream) {
  constexpr unsigned block_threads = 256;
  launch_kernel(publish_kernel(to_shared_histogram),
                {support::divide_up(cells, block_threads), block_threads}, stream, totals,
                destination, cells, stamp);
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
