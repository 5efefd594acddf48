#include "kernels/gpu/launch_rows.hpp"

#include <algorithm>
#include <bit>

namespace cohist::kernels::gpu {
namespace {

// Up to this many bytes in a row, the network is quicker than selecting one quantile. It grows
// fourfold with each further quantile.
constexpr std::uint64_t sorted_row_bytes = 4096;

// A block of the most threads takes a row of this length, or one of few rows.
constexpr std::uint32_t long_row = 1 << 15;

constexpr std::uint64_t most_few_keys = 1 << 17;

// More than fit at once, so that blocks that end early are replaced.
constexpr unsigned blocks_per_multiprocessor = 32;

}  // namespace

RowKernels::RowKernels(const RecordLayout& layout, const RowQuantiles& wanted,
                       const RowTask& on_device, const DeviceLimits& limits)
    : wanted_(&wanted), task_(on_device), limits_(limits) {
  const Operand& values = layout.numbers();
  task_.value_bytes = values.bytes;
  task_.masks = layout.mask_count;
  task_.is_awkward = !values.aligned || values.swap_bytes ||
                     (wanted.ragged == nullptr && layout.shape.sizes[0].value() < wanted.longest);

  if (layout.weighs_values) {
    task_.is_awkward |= !layout.weights().aligned || layout.weights().swap_bytes;
    // Many rows keep the GPU busy with small blocks, which wait less for each other.
    const std::uint64_t reads = wanted.rows * wanted.count > limits.multiprocessors * 8ULL ? 8 : 1;
    const std::uint64_t length =
        std::max<std::uint64_t>(layout.records() / wanted.rows, wanted.longest / 64);
    weighted_threads_ = static_cast<unsigned>(std::clamp<std::uint64_t>(
        std::bit_ceil(length / reads / weighted_thread_records), warp_threads, max_block_threads));
    return;
  }

  const std::uint32_t key_bytes = std::max(values.bytes, 4U);
  const bool is_strided = std::cmp_greater(std::abs(values.strides[0]), 2 * values.bytes);
  const unsigned repeats = std::min(wanted.count - 1 + (is_strided ? 2 : 0), 4U);
  std::uint64_t length = wanted.longest;
  if (wanted.ragged != nullptr)  // a few long ones would make all the others slow
    length = std::min(length, 2 * layout.records() / wanted.rows + 1);
  length = std::max<std::uint64_t>(std::bit_ceil(length), least_sorted_keys);
  const std::uint64_t most_bytes = std::min(
      {sorted_row_bytes << 2 * repeats, std::uint64_t{max_block_threads} * most_sorted_bytes,
       std::bit_floor(limits.block_shared_bytes - sizeof layout - 8192)});
  if (length * key_bytes > most_bytes) return;
  task_.sorted_length = static_cast<std::uint32_t>(length);
  // Few rows are done sooner if more threads share each.
  const bool are_few =
      length * wanted.rows <= most_few_keys && length <= max_block_threads * least_sorted_keys;
  thread_keys_ = are_few || length * key_bytes < most_sorted_bytes ? least_sorted_keys
                                                                   : most_sorted_bytes / key_bytes;
}

void RowKernels::launch(const KernelArguments& arguments, std::uint64_t first,
                        cudaStream_t stream) const {
  RowTask task = task_;
  task.rows = wanted_->rows_in({first, first + arguments.count});
  const bool is_wide = task.value_bytes == 8;
  const auto blocks_for = [this](std::uint64_t items) {
    return static_cast<unsigned>(std::clamp<std::uint64_t>(
        items, 1, std::uint64_t{limits_.multiprocessors} * blocks_per_multiprocessor));
  };
  const std::uint64_t items = task.rows.size() * wanted_->count;
  if (weighted_threads_ > 0) {
    return launch_kernel(weighted_rows_kernel(is_wide), {blocks_for(items), weighted_threads_},
                         stream, task, arguments);
  }
  if (task.sorted_length > 0) {
    const unsigned team = task.sorted_length / thread_keys_;
    const unsigned threads = std::max(team, least_row_threads);
    const std::size_t shared_bytes =
        std::size_t{threads} * (thread_keys_ * (is_wide ? 8 : 4) + sizeof(std::uint32_t));
    const void* const kernel = sort_rows_kernel(is_wide, thread_keys_);
    if (threads > least_row_threads)
      allow_shared_bytes(kernel, limits_.block_shared_bytes - sizeof(RecordLayout) - 64);
    launch_kernel(kernel,
                  {blocks_for(support::divide_up<std::uint64_t>(task.rows.size(), threads / team)),
                   threads, shared_bytes},
                  stream, task, arguments);
  }
  if (wanted_->longest <= task.sorted_length) return;
  const unsigned threads = wanted_->longest >= long_row || items <= limits_.multiprocessors
                               ? max_block_threads
                               : least_row_threads;
  launch_kernel(select_rows_kernel(is_wide, threads), {blocks_for(items), threads}, stream, task,
                arguments);
}

}  // namespace cohist::kernels::gpu
