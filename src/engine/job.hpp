#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "cohist/error.hpp"
#include "cohist/options.hpp"
#include "src/engine/binning.hpp"
#include "src/engine/plan.hpp"

namespace cohist::engine {

inline void throw_if_stopped(const Options& options) {
  if (options.should_stop && options.should_stop()) throw Interrupted();
}

/// What all workers of one run know.
struct Job {
  const std::byte* data;
  std::uint64_t samples;
  Memory memory;
  const std::shared_ptr<const Binning>& binning;
  kernels::Counting counting;
  const Options& options;
  const Plan& plan;

  [[nodiscard]] const std::byte* at(std::uint64_t sample) const {
    return data + sample * counting.sample_bytes;
  }
  [[nodiscard]] std::uint64_t samples_in(std::uint64_t bytes) const {
    return bytes / counting.sample_bytes;
  }

  /// At least one.
  [[nodiscard]] std::uint64_t chunks_in(std::uint64_t bytes) const {
    return support::greater(samples_in(bytes) / plan.chunk_samples, std::uint64_t{1});
  }
};

}  // namespace cohist::engine
