#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "cohist/error.hpp"
#include "cohist/options.hpp"
#include "kernels/record_layout.hpp"
#include "src/engine/binning/binning.hpp"
#include "src/engine/plan/plan.hpp"

namespace cohist::engine {

inline void throw_if_stopped(const Options& options) {
  if (options.should_stop && options.should_stop()) throw Interrupted();
}

/// How one side turns samples into cells, and where those lie among the run's totals.
struct SideBinning {
  std::span<const std::shared_ptr<const Binning>> binnings;  ///< one for each axis
  kernels::Counting counting;
  kernels::Cell first_cell = 0;
};

/// What all workers of one run know. With a record_layout, a sample is a record and a cell is a
/// word.
struct Job {
  const std::byte* data;
  const kernels::RecordLayout* record_layout;  ///< null for contiguous samples, which are at `data`
  std::uint64_t samples;
  std::uint32_t sample_bytes;
  Memory memory;
  SideBinning cpu;
  SideBinning gpu;  ///< the same, unless the sides divide the bins
  const Options& options;
  const Plan& plan;
  std::uint64_t began;  ///< in support::nanoseconds(), and later by any time to start a GPU
  bool starts_gpu;      ///< a GPU was opened for this job, and has yet to load and allocate

  [[nodiscard]] bool divides_bins() const { return gpu.first_cell > 0; }
  [[nodiscard]] kernels::Cell cells() const { return gpu.first_cell + gpu.counting.cells; }

  [[nodiscard]] kernels::Summing summing() const {
    return record_layout != nullptr ? record_layout->summing : kernels::Summing::counts;
  }

  [[nodiscard]] const std::byte* at(std::uint64_t sample) const {
    return data + sample * sample_bytes;
  }
  [[nodiscard]] std::uint64_t samples_in(std::uint64_t bytes) const { return bytes / sample_bytes; }

  [[nodiscard]] std::uint64_t samples_in_buffer() const {
    return record_layout != nullptr ? record_layout->buffer_records
                                    : samples_in(plan.staging_bytes());
  }

  /// At least one.
  [[nodiscard]] std::uint64_t chunks_in(std::uint64_t bytes) const {
    return support::greater(samples_in(bytes) / plan.chunk_samples, std::uint64_t{1});
  }

  [[nodiscard]] double seconds_at(std::uint64_t nanoseconds) const {
    return static_cast<double>(nanoseconds - began) * 1e-9;
  }
};

}  // namespace cohist::engine
