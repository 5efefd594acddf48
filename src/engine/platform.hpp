// All that the engine needs of CUDA. A build without CUDA and the tests have platforms of their
// own.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "cohist/machine.hpp"
#include "cohist/report.hpp"
#include "kernels/key_scan.hpp"
#include "src/engine/binning.hpp"
#include "support/lease_book.hpp"

namespace cohist::engine {

/// Called during a wait. It throws to give up.
using Poll = std::function<void()>;

/// A lane is a queue of this many launches, which one thread at a time may use.
inline constexpr unsigned lane_depth = 2;

// Eight threads copy faster than a PCIe 5 link carries, and with 16 the whole run was 10% slower.
inline constexpr unsigned max_lanes = 8;

// Big enough that a launch costs 2% of the copy, small enough that all slots pin only 32 MiB.
inline constexpr std::size_t slot_bytes = std::size_t{2} << 20;

// The driver tracks managed memory in 2 MiB blocks, so the counter has one to itself. With the
// histogram that makes 16 MiB at most: oversubscribed managed memory can hang a GPU.
inline constexpr std::size_t shared_counter_bytes = std::size_t{2} << 20;
inline constexpr kernels::Cell max_shared_cells = (14U << 20) / sizeof(std::uint64_t);

struct GpuSetup {
  std::shared_ptr<const Binning> binning;
  kernels::Counting counting;
  std::optional<unsigned> blocks;
  std::optional<unsigned> block_threads;
  unsigned lanes = 1;
  bool staged = false;     ///< launches read slots
  bool over_link = false;  ///< launches read host memory
};

/// What both sides use in a run on the shared worklist. The first two are managed memory, and the
/// others pinned. All but the histogram are zeroed.
struct SharedPages {
  std::uint64_t* counter = nullptr;
  std::uint64_t* histogram = nullptr;
  support::Status* cpu_status = nullptr;
  support::Status* gpu_status = nullptr;
};

struct Account {
  std::uint64_t samples = 0;
  std::uint64_t claims = 0;
};

/// One GPU, which keeps totals of its own during a run. A run is prepare(), launches, and then
/// either collect(), or publish() and wait(). Errors are DeviceError, and abandon() must follow.
class Gpu {
 public:
  virtual ~Gpu() = default;

  [[nodiscard]] virtual const GpuInfo& info() const = 0;

  virtual void prepare(const GpuSetup& setup) = 0;
  [[nodiscard]] virtual SharedPages shared_pages() = 0;

  /// Where the GPU sees pinned memory.
  [[nodiscard]] virtual const std::byte* view(const std::byte* pinned) = 0;

  /// About what it counts in a tenth of a second, at worst.
  [[nodiscard]] virtual std::uint64_t max_launch_bytes() const = 0;

  /// Launches on the lane that have not finished. Another needs fewer than lane_depth.
  [[nodiscard]] virtual unsigned in_flight(unsigned lane) = 0;

  /// Pinned memory of slot_bytes for the lane's next launch.
  [[nodiscard]] virtual std::byte* slot(unsigned lane) = 0;

  virtual void launch(unsigned lane, const std::byte* samples, std::uint64_t count) = 0;

  /// Starts blocks that claim from the shared worklist for themselves.
  virtual void launch_claiming(const std::byte* samples, const support::Side& side) = 0;

  /// After launch_claiming() and wait().
  [[nodiscard]] virtual Account claimed() const = 0;

  /// Queues adding its totals to the shared histogram.
  virtual void publish() = 0;
  virtual void wait(const Poll& poll) = 0;

  /// Waits, and adds its totals to `totals`.
  virtual void collect(std::uint64_t* totals, const Poll& poll) = 0;

  /// Stops the blocks and returns when nothing runs any more.
  virtual void abandon() noexcept = 0;

  [[nodiscard]] virtual kernels::KeyExtent extent(const kernels::AnyKeyScan& scan,
                                                  const std::byte* samples,
                                                  std::uint64_t count) = 0;
};

struct Location {
  Memory memory = Memory::pageable;
  int device = 0;  ///< whose memory it is, or who pinned it
};

/// Memory stays pinned while this lives.
using Pin = std::shared_ptr<void>;

enum class PinFor : std::uint8_t { one_run, keeps };

class Platform {
 public:
  virtual ~Platform() = default;

  /// Starts no GPU. Throws InvalidArgument if device memory ends before `bytes`.
  [[nodiscard]] virtual Location locate(const void* data, std::size_t bytes) = 0;

  /// Throws a DeviceError that says why, if there are none.
  [[nodiscard]] virtual std::vector<GpuInfo> gpus() = 0;

  /// Whether open() would be quick, because this process uses the GPU already.
  [[nodiscard]] virtual bool is_started(int device) = 0;

  [[nodiscard]] virtual std::unique_ptr<Gpu> open(int device) = 0;

  /// Throws DeviceError if the driver refuses. Memory pinned for one run still locates as
  /// pageable, so that no other engine relies on it.
  [[nodiscard]] virtual Pin pin(const void* data, std::size_t bytes, int device, PinFor use) = 0;
};

/// CUDA, or in a build without it, a platform with no GPU.
[[nodiscard]] Platform& system_platform();

}  // namespace cohist::engine
