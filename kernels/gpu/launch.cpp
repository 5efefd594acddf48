#include "kernels/gpu/launch.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <string>

#include "support/cuda/owners.hpp"

namespace cohist::kernels::gpu {
namespace {

using support::check;

// Room for 32 copies of 1,024 bins or 8 of 4,096; with 4 of those, an H200 was 8% slower. The rest
// of the 256 KiB is the L1 cache, through which the loads in flight pass.
constexpr std::size_t copies_budget_bytes = std::size_t{136} << 10;

// For the kernels' own shared variables.
constexpr std::size_t reserved_shared_bytes = sizeof(support::BlockWorker) + 160;

constexpr std::size_t most_shared_threshold_bytes = std::size_t{33} << 10;

// Nearly twice the values of a 12-bit image, so that it holds them wherever the probe fell. With
// more, 65,536 bins would pass 164 KiB, and an H100 would have less L1 cache than the loads fill.
constexpr Cell packed_window = 7680;

// With fewer rows or longer ones, most warps would have none, or whole blocks do as well.
constexpr std::uint64_t least_short_rows = 1024;
constexpr std::uint64_t longest_short_row = 1 << 15;

// A sampled sieve for three quantiles has no more buckets.
constexpr std::size_t most_bucket_slots = 6144;

// A shorter segment leaves most of a block's threads without a record.
constexpr std::uint64_t least_table_records = 4096;

std::uint32_t copies_in(std::size_t room, std::size_t table_bytes) {
  return static_cast<std::uint32_t>(
      std::bit_floor(std::clamp<std::size_t>(room / table_bytes, 1, 32)));
}

/// A bin for each value of u16 needs no arithmetic, and has no underflow or overflow.
bool has_bin_for_each_short(const Counting& counting) {
  const auto* const shift = std::get_if<ShiftBinner<std::uint16_t>>(&counting.binner);
  return shift != nullptr && shift->flip == 0 && shift->shift == 0 && shift->max_offset == 0xffff;
}

bool is_wide(const RecordLayout& layout) {
  return layout.window.is_wide || layout.numbers().bytes == 8;
}

SumTerms sum_terms_of(const RecordLayout& layout) {
  const Window& window = layout.window;
  SumTerms terms{window, layout.values.keys, layout.summed_type()};
  if (window.home - window.first >= window.planes) return terms;
  const unsigned shift = SumTerms::size_shift(window.is_wide);
  const auto size_at = [&](std::uint32_t plane) {
    const std::int64_t field = std::int64_t{plane} * Window::plane_exponents - window.phase -
                               SumTerms::exponent_offset(window.is_wide);
    return static_cast<std::uint32_t>(std::clamp<std::int64_t>(field, 1, ~0U >> shift)) << shift;
  };
  terms.least_size = size_at(window.first);
  terms.beyond_size = size_at(window.first + window.planes);
  return terms;
}

}  // namespace

LoadedKernel::LoadedKernel(const Counting& counting, const DeviceLimits& limits, Kernel method,
                           std::optional<unsigned> blocks, std::optional<unsigned> block_threads)
    : counting_(counting),
      block_threads_(block_threads.value_or(max_block_threads)),
      exact_blocks_(blocks.has_value()) {
  if (method == Kernel::tuned && has_bin_for_each_short(counting)) {
    counting_.binner = RawBinner<std::uint16_t>{};
    counting_.cells = 1 << 16;
    first_cell_ = 1;
  }
  if (method != Kernel::tuned) {
    use_simple_table(method, room_in(limits), block_threads.has_value());
  } else if (const TableKind table = size_tuned_table(room_in(limits), copies_budget_bytes);
             table == TableKind::replicated) {
    kernel_ = replicated_table_kernel(counting_.binner);
    may_drop_copies_ = true;
    make_room_for_thresholds(room_in(limits));
  } else {
    kernel_ = (table == TableKind::packed ? packed_table_kernel
                                          : hot_cell_table_kernel)(counting_.binner);
  }
  load(limits, blocks);
}

LoadedKernel::LoadedKernel(const RecordLayout& layout, const RecordLayout* on_device, Cell words,
                           const DeviceLimits& limits, std::optional<unsigned> blocks,
                           std::optional<unsigned> block_threads)
    : counting_{.binner = {},
                .cells = layout.summing == Summing::buckets
                             ? words / words_in<Bucket>
                             : layout.segment_cells * layout.window.planes},
      layout_(on_device),
      block_threads_(block_threads.value_or(max_block_threads)),
      exact_blocks_(blocks.has_value()) {
  if (layout.summing == Summing::buckets || layout.weighs_values)
    own_shared_bytes_ = most_shared_brackets * sizeof(std::uint64_t);
  const bool gathers = layout.values.runs.values != nullptr;
  const bool collects = layout.values.distinct.size > 0;
  const TableKind table =
      gathers || collects ? TableKind::totals : size_record_table(layout, room_in(limits));
  if (gathers) {
    kernel_ = record_gather_kernel(is_wide(layout));
  } else if (collects) {
    kernel_ = record_keys_kernel();
  } else if (layout.summing == Summing::counts) {
    kernel_ = record_counts_kernel(table);
  } else if (layout.summing == Summing::buckets) {
    kernel_ = record_buckets_kernel(table, is_wide(layout));
  } else {
    terms_.sums = sum_terms_of(layout);
    first_flag_ = layout.words_of_cells();
    kernel_ = layout.weighs_values ? record_weighted_kernel(table)
                                   : record_sums_kernel(table, layout.summing, is_wide(layout));
  }
  load(limits, blocks);
}

LoadedKernel::LoadedKernel(const AnyKeyScan& scan, const RecordLayout* on_device, unsigned column,
                           const DeviceLimits& limits)
    : task_(scan),
      column_(column),
      layout_(on_device),
      kernel_(extent_kernel(scan, on_device != nullptr)),
      blocks_(limits.multiprocessors),
      block_threads_(max_block_threads),
      exact_blocks_(false) {}

bool LoadedKernel::takes_short_rows(const RecordLayout& layout, const DeviceLimits& limits) {
  const Operand& column = layout.operands.front();
  const std::uint64_t length = layout.segment_records.value();
  const std::size_t tables_bytes =
      std::size_t{layout.segment_cells} * sizeof(Cell) * (max_block_threads / warp_threads);
  return layout.operand_count() == 1 && layout.axes.front().labels.entries == nullptr &&
         column.dense && column.aligned && !column.swap_bytes && !layout.mixes_rows &&
         layout.segments >= least_short_rows && length <= longest_short_row &&
         length >= std::max<std::uint64_t>(layout.segment_cells / 4, warp_threads / 2) &&
         tables_bytes + reserved_shared_bytes <= limits.block_shared_bytes;
}

LoadedKernel::LoadedKernel(const RecordLayout& layout, const DeviceLimits& limits)
    : counting_{.binner = {}, .cells = layout.segment_cells},
      task_(ShortRows<AnyBinner>{layout.axes.front().binner, layout.axes.front().slot_of_cell,
                                 layout.operands.front().data,
                                 static_cast<std::uint32_t>(layout.segment_records.value()), 0}),
      kernel_(short_rows_kernel(layout.axes.front().binner)),
      shared_bytes_(std::size_t{layout.segment_cells} * sizeof(Cell) *
                    (max_block_threads / warp_threads)),
      block_threads_(max_block_threads),
      exact_blocks_(true) {
  load(limits, std::nullopt);
}

LoadedKernel::LoadedKernel(const FewBrackets& sieve, const DeviceLimits& limits,
                           std::optional<unsigned> blocks, std::optional<unsigned> block_threads)
    : task_(sieve),
      kernel_(sift_kernel(sieve)),
      block_threads_(block_threads.value_or(max_block_threads)),
      exact_blocks_(blocks.has_value()) {
  const std::size_t queues_bytes = block_threads_ * sift_queue_bytes;
  const std::size_t slot_bytes = bucket_slot_bytes(sieve.sample_bytes);
  counting_.cells = static_cast<Cell>(std::clamp<std::size_t>(
      sieve.first_below_cell, 1,
      std::min(most_bucket_slots, (room_in(limits) - queues_bytes) / slot_bytes)));
  shared_bytes_ = queues_bytes + counting_.cells * slot_bytes;
  load(limits, blocks);
}

LoadedKernel::LoadedKernel(const RowKernels& rows, const DeviceLimits& limits)
    : task_(rows),
      blocks_(limits.multiprocessors),
      block_threads_(max_block_threads),
      exact_blocks_(true) {}

bool LoadedKernel::take_binner(const Counting& counting) {
  if (first_cell_ > 0) return has_bin_for_each_short(counting);
  const bool is_alike =
      counting.binner.index() == counting_.binner.index() && counting.cells == counting_.cells &&
      counting.thresholds == counting_.thresholds && !has_bin_for_each_short(counting);
  if (is_alike) counting_ = counting;
  return is_alike;
}

/// Samples on an edge each read a threshold. Scattered reads take a quarter of the time in shared
/// memory that they take in the L1 cache.
void LoadedKernel::make_room_for_thresholds(std::size_t room) {
  const std::size_t first =
      support::divide_up(shared_bytes_, sizeof(std::uint64_t)) * sizeof(std::uint64_t);
  const std::size_t bytes = std::size_t{counting_.cells} * counting_.sample_bytes;
  if (counting_.thresholds == 0 || bytes > most_shared_threshold_bytes || first + bytes > room)
    return;
  terms_.thresholds = counting_.thresholds;
  terms_.thresholds_word = static_cast<std::uint32_t>(first / sizeof(std::uint32_t));
  shared_bytes_ = first + bytes;
}

std::size_t LoadedKernel::room_in(const DeviceLimits& limits) const {
  return limits.block_shared_bytes - reserved_shared_bytes - own_shared_bytes_ -
         (layout_ != nullptr ? sizeof(RecordLayout) : 0);
}

void LoadedKernel::load(const DeviceLimits& limits, std::optional<unsigned> blocks) {
  allow_shared_bytes(kernel_, room_in(limits));
  int per_multiprocessor = 0;
  check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(
            &per_multiprocessor, kernel_, static_cast<int>(block_threads_), shared_bytes_),
        "size a launch");
  blocks_ = blocks.value_or(limits.multiprocessors *
                            static_cast<unsigned>(std::max(per_multiprocessor, 1)));
}

TableKind LoadedKernel::size_tuned_table(std::size_t room, std::size_t copies_room) {
  const std::size_t table_bytes = counting_.cells * sizeof(std::uint32_t);
  if (table_bytes <= room) {
    terms_.copies = copies_in(std::min(room, copies_room), table_bytes);
    shared_bytes_ = table_bytes * terms_.copies;
    return TableKind::replicated;
  }
  shared_bytes_ = ((counting_.cells + 1) / 2 + block_threads_) * sizeof(std::uint32_t);
  if (shared_bytes_ <= room) {
    terms_.window =
        shared_bytes_ + packed_window * sizeof(std::uint32_t) <= room ? packed_window : 0;
    shared_bytes_ += terms_.window * sizeof(std::uint32_t);
    return TableKind::packed;
  }
  shared_bytes_ = (2 * sizeof(std::uint32_t)) << hot_cells_log2;
  return TableKind::hot_cell;
}

TableKind LoadedKernel::size_record_table(const RecordLayout& layout, std::size_t room) {
  const std::uint64_t records = layout.segment_records.value();
  if (layout.segments > 1 &&
      records < std::max<std::uint64_t>(least_table_records, layout.segment_cells)) {
    return TableKind::totals;
  }
  // The copies are cleared and added up for each segment.
  const std::size_t copies_room = std::min<std::uint64_t>(copies_budget_bytes, records);
  if (layout.summing == Summing::counts) return size_tuned_table(room, copies_room);
  const std::size_t cell_bytes =
      limb_shape_of(layout.summing, is_wide(layout)).all() * sizeof(std::uint32_t);
  const std::size_t table_bytes = counting_.cells * cell_bytes;
  if (table_bytes > room) return TableKind::totals;
  terms_.copies = copies_in(std::min(room, copies_room), table_bytes);
  shared_bytes_ = table_bytes * terms_.copies;
  return TableKind::replicated;
}

void LoadedKernel::use_simple_table(Kernel method, std::size_t room, bool exact_block_threads) {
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
  terms_.copies = method == Kernel::warp ? support::divide_up(block_threads_, warp_threads) : 1;
  shared_bytes_ = table_bytes * terms_.copies;
  if (shared_bytes_ <= room) return;
  throw DeviceError(std::string(method == Kernel::warp ? "the warp" : "the block") +
                    " kernel needs " + std::to_string(shared_bytes_) +
                    " bytes of shared memory for these bins, and this GPU has " +
                    std::to_string(room) + (terms_.copies > 1 ? "; try fewer block threads" : ""));
}

unsigned LoadedKernel::blocks_for(std::uint64_t bytes, unsigned most) const {
  if (exact_blocks_) return blocks_;
  const std::uint64_t tiles = bytes / (std::uint64_t{block_threads_} * thread_batch_bytes);
  return static_cast<unsigned>(std::clamp<std::uint64_t>(tiles, 1, std::min(most, blocks_)));
}

void LoadedKernel::launch(KernelArguments arguments, std::uint64_t first, unsigned blocks,
                          cudaStream_t stream) const {
  arguments.swap_bytes = counting_.swap_bytes;
  arguments.table = {arguments.table.totals + first_cell_,
                     counting_.cells,
                     terms_.copies,
                     terms_.window,
                     terms_.thresholds,
                     terms_.thresholds_word,
                     terms_.sums};
  arguments.table.sums.flags = arguments.table.totals + first_flag_;
  // A copy that gets less than a sample for each cell would not repay clearing it and adding it up.
  if (may_drop_copies_ && arguments.claiming.grid == nullptr) {
    arguments.table.copies =
        std::min(terms_.copies, copies_in(arguments.count / blocks, counting_.cells));
  }
  const auto launch_with = [&](const auto& lead) {
    launch_kernel(kernel_, {blocks, block_threads_, shared_bytes_}, stream, lead, arguments);
  };
  const RecordSource source{layout_, first, arguments.samples};
  if (const auto* const any_scan = std::get_if<AnyKeyScan>(&task_)) {
    std::visit(
        [&]<class Bits>(const KeyScan<Bits>& scan) {
          launch_with(ColumnScan<Bits>{scan, source, column_});
        },
        *any_scan);
  } else if (const auto* const sieve = std::get_if<FewBrackets>(&task_)) {
    launch_with(*sieve);
  } else if (const auto* const kernels = std::get_if<RowKernels>(&task_)) {
    kernels->launch(arguments, first, stream);
  } else if (const auto* const rows = std::get_if<ShortRows<AnyBinner>>(&task_)) {
    std::visit(
        [&]<class Binner>(const Binner& binner) {
          launch_with(
              ShortRows<Binner>{binner, rows->slot_of_cell, rows->samples, rows->length, first});
        },
        rows->binner);
  } else if (layout_ != nullptr) {
    launch_with(source);
  } else {
    std::visit(launch_with, counting_.binner);
  }
}

void launch_publish(std::uint64_t* totals, std::uint64_t* destination, std::uint32_t words,
                    bool to_shared_histogram, Summing summing, support::KernelTimes* times,
                    cudaStream_t stream) {
  constexpr unsigned block_threads = 256;
  launch_kernel(publish_kernel(to_shared_histogram, summing),
                {support::divide_up(words, block_threads), block_threads}, stream, totals,
                destination, words, times);
}

void launch_move_bins(std::uint64_t* totals, std::uint64_t* bins, std::uint32_t words,
                      Cell row_bins, support::KernelTimes* times, cudaStream_t stream) {
  constexpr unsigned block_threads = 256;
  launch_kernel(move_bins_kernel(), {support::divide_up(words, block_threads), block_threads},
                stream, totals, bins, words, row_bins, times);
}

}  // namespace cohist::kernels::gpu
