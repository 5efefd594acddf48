#pragma once

#include <cstdint>

#include "cohist/error.hpp"
#include "src/engine/plan/plan.hpp"

namespace cohist::engine {

/// What all workers of one run know: what was asked, and what was planned.
struct Job : PlanInputs {
  Plan plan;
  std::uint64_t buffer_samples = 0;  ///< how many fit in a staging buffer
  std::uint64_t began = 0;  ///< in support::nanoseconds(), moved on by the time to start a GPU
  bool starts_gpu = false;  ///< a GPU was opened for this job, and has yet to load and allocate

  [[nodiscard]] const Options& options() const { return settings.options; }

  [[nodiscard]] std::uint64_t samples_in(std::uint64_t bytes) const {
    return bytes / input.sample_bytes;
  }

  /// The whole chunks in so many bytes, and at least one.
  [[nodiscard]] std::uint64_t chunks_in(std::uint64_t bytes) const {
    return support::greater(samples_in(bytes) / plan.chunk_samples, std::uint64_t{1});
  }

  [[nodiscard]] double seconds_at(std::uint64_t nanoseconds) const {
    return static_cast<double>(nanoseconds - began) * 1e-9;
  }

  void throw_if_stopped() const {
    if (options().should_stop && options().should_stop()) throw Interrupted();
  }
};

}  // namespace cohist::engine
