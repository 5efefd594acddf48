// Chooses and launches the kernels, on the current device.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <variant>

#include "cohist/options.hpp"
#include "kernels/gpu/launch_rows.hpp"

namespace cohist::kernels::gpu {

/// A reduction's kernel, with the shape in which it is launched.
class LoadedKernel {
 public:
  /// The binner's tables must be in device memory. Throws DeviceError if `method` cannot hold the
  /// cells.
  LoadedKernel(const Counting& counting, const DeviceLimits& limits, Kernel method,
               std::optional<unsigned> blocks, std::optional<unsigned> block_threads);

  /// For records. `on_device` is a copy of the layout, with pointers that the GPU can follow, and
  /// `words` are those of the totals.
  LoadedKernel(const RecordLayout& layout, const RecordLayout* on_device, Cell words,
               const DeviceLimits& limits, std::optional<unsigned> blocks,
               std::optional<unsigned> block_threads);

  /// For the extent of a column of `on_device`, or of contiguous samples if that is null.
  LoadedKernel(const AnyKeyScan& scan, const RecordLayout* on_device, unsigned column,
               const DeviceLimits& limits);

  /// Whether count_short_rows can take these records, if they are in device memory.
  [[nodiscard]] static bool takes_short_rows(const RecordLayout& layout,
                                             const DeviceLimits& limits);

  /// For those. The binner's tables must be in device memory.
  LoadedKernel(const RecordLayout& layout, const DeviceLimits& limits);

  LoadedKernel(const FewBrackets& sieve, const DeviceLimits& limits, std::optional<unsigned> blocks,
               std::optional<unsigned> block_threads);

  LoadedKernel(const RowKernels& rows, const DeviceLimits& limits);

  /// Whether it can count with that binner in place of its own, which it then does.
  bool take_binner(const Counting& counting);

  /// Unless a number was given, the blocks that `bytes` can keep busy, up to `most` and to what the
  /// GPU runs at once.
  [[nodiscard]] unsigned blocks_for(std::uint64_t bytes, unsigned most) const;

  /// Fills in what `arguments` says of the table. Records are counted from `first` on, and their
  /// `samples` are null or a buffer.
  void launch(KernelArguments arguments, std::uint64_t first, unsigned blocks,
              cudaStream_t stream) const;

  [[nodiscard]] unsigned threads() const { return blocks_ * block_threads_; }

 private:
  [[nodiscard]] TableKind size_tuned_table(std::size_t room, std::size_t copies_room);
  [[nodiscard]] TableKind size_record_table(const RecordLayout& layout, std::size_t room);
  [[nodiscard]] std::size_t room_in(const DeviceLimits& limits) const;
  void make_room_for_thresholds(std::size_t room);
  void load(const DeviceLimits& limits, std::optional<unsigned> blocks);
  void use_simple_table(Kernel method, std::size_t room, bool exact_block_threads);

  Counting counting_;
  std::variant<std::monostate, AnyKeyScan, FewBrackets, RowKernels, ShortRows<AnyBinner>>
      task_;  // unless it counts
  unsigned column_ = 0;
  Cell first_cell_ = 0;  // in the totals, of the kernel's own first
  Cell first_flag_ = 0;  // likewise
  const RecordLayout* layout_ = nullptr;
  const void* kernel_ = nullptr;
  std::size_t shared_bytes_ = 0;
  std::size_t own_shared_bytes_ = 0;  // of the kernel's arrays, beside the layout
  TableTerms terms_;
  unsigned blocks_ = 0;
  unsigned block_threads_;
  bool exact_blocks_;
  bool may_drop_copies_ = false;
};

void launch_publish(std::uint64_t* totals, std::uint64_t* destination, std::uint32_t words,
                    bool to_shared_histogram, Summing summing, support::KernelTimes* times,
                    cudaStream_t stream);

void launch_move_bins(std::uint64_t* totals, std::uint64_t* bins, std::uint32_t words,
                      Cell row_bins, support::KernelTimes* times, cudaStream_t stream);

}  // namespace cohist::kernels::gpu
