// The host's part in a grid of blocks that claim for themselves: their memory, their launches and
// their account. The engine's kernels and a caller's own both run through it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "support/worklist/block_worker.hpp"
#include "support/worklist/sides.hpp"

struct CUstream_st;

namespace cohist::support {

/// What a ClaimingGrid needs of a GPU. The tests have one made of threads. Errors are DeviceError.
class GridDevice {
 public:
  /// The first is managed and stays on the host, the next two are pinned, and the rest is device
  /// memory.
  enum class Buffer : std::uint8_t { counters, mailbox, logs, state, kept_workers };

  virtual ~GridDevice() = default;

  [[nodiscard]] virtual unsigned multiprocessors() const = 0;

  /// How long a kernel may run before a watchdog could kill it, or 0 if there is no watchdog.
  [[nodiscard]] virtual std::uint64_t watchdog_nanoseconds() const = 0;

  /// Where blocks are launched.
  [[nodiscard]] virtual CUstream_st* stream() const = 0;

  /// Loses its contents if it has to grow.
  [[nodiscard]] virtual void* reserve(Buffer buffer, std::size_t bytes) = 0;

  /// Copies words from pinned to device memory and waits for that, but not for a running kernel.
  virtual void write(void* device, const void* pinned, std::size_t bytes) = 0;

  /// For a caller's own kernel: calls `queue_kernel` with this GPU current, and checks the launch.
  virtual void launch(const std::function<void()>& queue_kernel) = 0;

  [[nodiscard]] virtual bool is_idle() = 0;

  /// Returns when nothing runs any more.
  virtual void drain() noexcept = 0;
};

/// A GPU with a stream of its own. Throws a DeviceError that says why, if it cannot serve.
[[nodiscard]] std::unique_ptr<GridDevice> open_grid_device(int device);

/// A run is begin(), start(), and poll() until that is true. Once the GPU is idle, end() follows,
/// or after any error abandon().
class ClaimingGrid {
 public:
  using Launcher = std::function<void(const BlockSetup&)>;

  /// The managed memory that it takes. Each counter has a page to itself, of any page size.
  static constexpr std::size_t counter_bytes = 64 << 10;
  static constexpr std::size_t managed_bytes = 3 * counter_bytes;

  explicit ClaimingGrid(GridDevice& device) : device_(device) {}

  /// Fresh memory for a run's worklist.
  [[nodiscard]] WorklistMemory begin();

  /// Fresh headers for the run's StagingRing.
  [[nodiscard]] StagingRing::Header* staging_headers();

  /// `launch` queues the side's blocks. Under a watchdog they pause in good time, and poll() calls
  /// it again.
  void start(const Side& side, const StagingRing& ring, bool traced, Launcher launch);

  /// Whether the last launch has been made.
  [[nodiscard]] bool poll();

  /// Throws DeviceError if a block gave up waiting.
  [[nodiscard]] GridAccount end();

  /// Of a traced run. They last until the next.
  [[nodiscard]] std::span<BlockLog> logs() const { return {setup_.logs, setup_.log_count}; }

  /// Stops the blocks and returns when nothing runs any more.
  void abandon() noexcept;

 private:
  struct Mailbox {
    Notices notices;
    StagingRing::Headers staging;
    GridState fresh_state;
    GridAccount account;
    std::uint64_t one = 1;
  };

  template <class T>
  T* reserve(GridDevice::Buffer buffer, std::size_t count = 1) {
    return static_cast<T*>(device_.reserve(buffer, count * sizeof(T)));
  }

  void launch();

  GridDevice& device_;
  std::uint64_t* counters_ = nullptr;
  Mailbox* mailbox_ = nullptr;
  GridState* state_ = nullptr;
  bool state_is_fresh_ = false;
  BlockSetup setup_;
  Launcher launch_;
  bool is_running_ = false;
  bool may_pause_ = false;
  std::uint64_t items_done_ = 0;
  unsigned fruitless_launches_ = 0;  // in a row
};

}  // namespace cohist::support
