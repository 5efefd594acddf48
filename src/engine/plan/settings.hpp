// The caller's options, checked against the input and resolved. This happens once for each call.
#pragma once

#include <cstdint>
#include <span>

#include "cohist/options.hpp"
#include "src/engine/input.hpp"
#include "support/all_policies.hpp"

namespace cohist::engine {

enum class GpuNeed : std::uint8_t {
  none,
  if_worthwhile,  ///< used when it is running, and started in the background when that will pay
  if_usable,
  required,
};

/// It refers to the options and the input, which must outlive it.
struct Settings {
  /// Throws InvalidArgument for options that are wrong on any machine.
  Settings(const Options& asked, const Input& input);

  /// The CPU's part of so many samples or bins under a static alpha. The GPU gets all the rest.
  [[nodiscard]] std::uint64_t cpu_part(std::uint64_t whole) const;

  const Options& options;
  bool is_automatic;
  bool is_static;
  bool divides_bins;  ///< a static alpha divides the bins, and each side reads all samples
  Kernel kernel;
  support::Policy policy;
  std::span<const int> devices;  ///< never empty
  GpuNeed gpu_need;
  bool gpu_is_optional;  ///< only the engine wants the GPU, so the CPU takes over if it fails
};

/// Who finds an extent: CPU threads in host memory and the GPU in device memory, whatever the
/// split.
[[nodiscard]] Options options_for_extent(const Settings& asked, const Input& input);

/// The same for work whose result the sides cannot add up. It checks the options that were asked
/// for.
[[nodiscard]] Options options_for_one_side(const Options& asked, const Input& input);

/// Throws InvalidArgument for the options that only contiguous samples can be counted with.
void check_options_for_records(const Options& options);

}  // namespace cohist::engine
