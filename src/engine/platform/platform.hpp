// All that the engine needs of CUDA. A build without CUDA and the tests have platforms of their
// own.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <variant>
#include <vector>

#include "cohist/error.hpp"
#include "cohist/machine.hpp"
#include "cohist/report.hpp"
#include "kernels/key_scan.hpp"
#include "kernels/rows.hpp"
#include "src/engine/binning/binning.hpp"
#include "src/engine/job.hpp"
#include "support/worklist/claiming_grid.hpp"

namespace cohist::engine {

/// Called during a wait. It throws to give up.
using Poll = std::function<void()>;

/// A GPU has one or more launch queues. Each holds this many launches, and one thread at a time may
/// use it.
inline constexpr unsigned queue_depth = 2;

// No more than this is managed, because oversubscribed managed memory can hang a GPU.
static_assert(max_shared_words * sizeof(std::uint64_t) + support::ClaimingGrid::managed_bytes <=
              std::size_t{16} << 20);

// The GPU's kernel of each reduction, with what it needs beside the input.

struct CountSamples {
  std::shared_ptr<const Binning> binning;
};

/// Adds whatever the layout sums, values too.
struct CountRecords {
  std::span<const std::shared_ptr<const Binning>> binnings;  ///< one for each axis
};

struct FindExtent {
  kernels::AnyKeyScan scan;
  unsigned column = 0;
};

struct SiftSamples {
  const kernels::FewBrackets* sieve = nullptr;
};

struct SelectRows {
  const kernels::RowQuantiles* wanted = nullptr;
};

using GpuKernel = std::variant<CountSamples, CountRecords, FindExtent, SiftSamples, SelectRows>;

/// Where the bins of each row go in device memory, without the tallies.
struct DeviceBins {
  std::uint64_t* counts = nullptr;
  kernels::Cell row_bins = 0;
};

/// One launch of a kernel. `queued` is on the host's clock, and `start` and `end` on the GPU's.
struct Launch {
  Activity activity = Activity::count;
  std::uint64_t samples = 0;
  std::uint64_t queued = 0;
  std::uint64_t start = 0;
  std::uint64_t end = 0;
};

/// One GPU, which keeps totals of its own during a run. A run is prepare(), launches, and then
/// either collect(), or publish() and wait(). Errors are DeviceError, and abandon() must follow.
class Gpu {
 public:
  virtual ~Gpu() = default;

  [[nodiscard]] virtual const GpuInfo& info() const = 0;

  /// The job must last until the run has ended.
  virtual void prepare(const Job& job, const GpuKernel& kernel) = 0;

  /// Pinned memory for all the buffers of a StagingRing.
  [[nodiscard]] virtual std::byte* ring_buffers() = 0;

  /// The most to give one launch, so that it ends within about a tenth of a second.
  [[nodiscard]] virtual std::uint64_t max_launch_bytes() const = 0;

  /// Launches on the queue that have not finished. Another needs fewer than queue_depth.
  [[nodiscard]] virtual unsigned in_flight(unsigned queue) = 0;

  /// Pinned memory of queue_buffer_bytes for the queue's next launch.
  [[nodiscard]] virtual std::byte* buffer(unsigned queue) = 0;

  /// Launches the kernel on these samples of the input, or if it is staged, on their copy in the
  /// queue's buffer.
  virtual void launch(unsigned queue, support::Range samples) = 0;

  /// How many blocks should claim so many samples.
  [[nodiscard]] virtual unsigned claiming_blocks(std::uint64_t samples) const = 0;

  /// For blocks that claim from the shared worklist for themselves.
  [[nodiscard]] virtual support::ClaimingGrid& grid() = 0;

  /// The grid's launcher.
  virtual void launch_claiming(const support::BlockSetup& setup) = 0;

  /// Managed memory for max_shared_words, which stays on the host. Call it before any launch.
  [[nodiscard]] virtual std::uint64_t* shared_histogram() = 0;

  /// Queues adding its totals to these cells of the shared histogram.
  virtual void publish(std::uint64_t* cells) = 0;

  /// Whether all that was queued on the first queue has finished.
  [[nodiscard]] virtual bool is_idle() = 0;
  virtual void wait(const Poll& poll) = 0;

  /// Waits for the launches, and returns as many totals as it can from word `first` on. They last
  /// until the next call.
  [[nodiscard]] virtual std::span<const std::uint64_t> collect(std::size_t first,
                                                               const Poll& poll) = 0;

  /// In place of collect(): moves the totals, which are rows of slots, there. It waits for that.
  virtual void move_bins(DeviceBins destination, const Poll& poll) = 0;

  /// Call after the run.
  [[nodiscard]] virtual std::vector<Launch> launches() = 0;

  /// Stops the blocks and returns when nothing runs any more.
  virtual void abandon() noexcept = 0;
};

using Bytes = std::span<const std::byte>;

/// Memory stays pinned while this lives.
using Pin = std::shared_ptr<void>;

/// Memory in which values lie between two runs. It is not cleared.
using Scratch = std::shared_ptr<std::byte>;

class Platform {
 public:
  virtual ~Platform() = default;

  /// Starts no GPU. Throws InvalidArgument if device memory ends before `bytes`.
  [[nodiscard]] virtual InputLocation locate(const void* data, std::size_t bytes) = 0;

  /// Throws a DeviceError that says why, if there are none.
  [[nodiscard]] virtual std::vector<GpuInfo> gpus() = 0;

  /// Whether open() would be quick, because this process uses the GPU already.
  [[nodiscard]] virtual bool is_started(int device) = 0;

  [[nodiscard]] virtual std::unique_ptr<Gpu> open(int device) = 0;

  /// Throws DeviceError if the driver refuses.
  [[nodiscard]] virtual Pin pin(Bytes memory, int device) = 0;

  // These two are for the memory of a device that has the input.
  [[nodiscard]] virtual Scratch allocate(std::size_t bytes, int device) = 0;
  virtual void copy(Bytes from, std::byte* to, int device) = 0;
};

[[nodiscard]] inline bool has_gpu(Platform& platform) {
  try {
    return !platform.gpus().empty();
  } catch (const DeviceError&) {
    return false;
  }
}

/// CUDA. In a build without it, or forked from a process that used it, a platform with no GPU.
[[nodiscard]] Platform& system_platform();

}  // namespace cohist::engine
