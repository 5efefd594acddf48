#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "cohist/axis.hpp"
#include "cohist/report.hpp"

namespace cohist::experiment::bench {

/// Device memory for the input, a kernel that only reads, and CUB, all on device 0.
class GpuPeers {
 public:
  virtual ~GpuPeers() = default;

  /// Repeats a tile through device memory.
  virtual const std::byte* upload(std::span<const std::byte> tile, std::uint64_t bytes) = 0;

  /// Reads device or pinned memory, in the background.
  virtual void start_reading(const std::byte* data, std::uint64_t bytes) = 0;
  [[nodiscard]] virtual bool is_idle() noexcept = 0;
  virtual void wait() = 0;

  /// Host memory is copied first, over what upload() wrote. Scratch memory is kept between calls.
  virtual void cub_histogram(const Axis& axis, const Samples& samples, Memory place,
                             std::vector<std::uint32_t>& counts) = 0;
};

/// Null without a GPU.
[[nodiscard]] std::unique_ptr<GpuPeers> make_gpu_peers();

}  // namespace cohist::experiment::bench
