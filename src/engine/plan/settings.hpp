// What options mean on any machine.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "cohist/options.hpp"
#include "cohist/report.hpp"
#include "support/policy.hpp"

namespace cohist::engine {

/// Throws InvalidArgument for options that are wrong for such samples.
void check_options(const Options& options, std::size_t sample_bytes, Memory memory);

/// What is refused beside that when there is a record_layout.
void check_options_for_records(const Options& options);

[[nodiscard]] inline bool is_fixed(const Options& options) {
  return options.split.kind() == Split::Kind::fixed;
}

[[nodiscard]] inline bool bars_gpu(const Options& options) {
  return options.blocks == 0U || (options.devices && options.devices->empty());
}

[[nodiscard]] inline bool names_several_gpus(const Options& options) {
  return options.devices && options.devices->size() > 1;
}

/// Throws InvalidArgument for an unknown name.
[[nodiscard]] support::PolicyId policy_of(const Options& options);

/// The CPU's part of so many samples or bins under a static alpha. The GPU gets all the rest.
[[nodiscard]] std::uint64_t cpu_part(const Options& options, std::uint64_t whole);

/// Set if a static alpha divides the bins.
[[nodiscard]] std::optional<std::uint64_t> cpu_bins(const Options& options, std::uint64_t bins);

enum class GpuNeed : std::uint8_t {
  none,
  if_worthwhile,  ///< used when it is running, and started in the background when that will pay
  if_usable,
  required,
};

[[nodiscard]] GpuNeed gpu_need(const Options& options, Memory memory);

/// Whether the engine alone chose to use the GPU, so that the CPU may take over if it fails.
[[nodiscard]] bool gpu_is_optional(const Options& options, Memory memory);

}  // namespace cohist::engine
