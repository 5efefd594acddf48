#include "src/engine/plan/settings.hpp"

#include <algorithm>
#include <cmath>
#include <string>

#include "cohist/axis.hpp"
#include "cohist/error.hpp"
#include "support/all_policies.hpp"
#include "support/limits.hpp"

namespace cohist {

Split Split::fixed(double alpha) {
  if (std::isnan(alpha) || alpha < 0 || alpha > 1) {
    throw InvalidArgument("a static alpha must be from 0 to 1, not " + std::to_string(alpha));
  }
  return {Kind::fixed, alpha};
}

std::vector<std::string> policies() {
  std::vector<std::string> names{"adaptive"};
  names.insert(names.end(), support::policy_names.begin(), support::policy_names.end());
  return names;
}

namespace engine {
namespace {

void require(bool holds, const char* message) {
  if (!holds) throw InvalidArgument(message);
}

void check_limits(const Options& options, std::size_t sample_bytes) {
  require(options.threads.value_or(0) <= support::max_threads, "threads must be at most 1024");
  require(options.blocks.value_or(0) <= support::max_blocks, "blocks must be at most 65535");
  const unsigned block_threads = options.block_threads.value_or(1);
  require(block_threads >= 1 && block_threads <= support::max_block_threads,
          "block threads must be from 1 to 1024");
  const std::uint64_t chunk = options.chunk_bytes.value_or(sample_bytes);
  if (chunk == 0 || chunk > support::max_chunk_bytes || chunk % sample_bytes != 0) {
    throw InvalidArgument("a chunk must be whole " + std::to_string(sample_bytes) +
                          "-byte samples, up to 1 GiB, not " + std::to_string(chunk) + " bytes");
  }
  if (!options.devices) return;
  require(options.devices->size() <= support::max_devices, "devices must be at most 64");
  for (const int device : *options.devices) require(device >= 0, "a device is a number from 0 up");
}

void check_methods(const Options& options) {
  (void)policy_of(options);
  require(options.kernel.value_or(Kernel::tuned) <= Kernel::warp, "the kernel is not a Kernel");
  require(options.partition != Partition::output || options.split.kind() != Split::Kind::dynamic,
          "an output partition divides the bins by a static alpha, so it cannot be dynamic");
  require(options.worklist != Worklist::shared || !names_several_gpus(options),
          "the shared worklist serves one GPU; several need the host worklist");
}

}  // namespace

void check_options(const Options& options, std::size_t sample_bytes, Memory memory) {
  check_limits(options, sample_bytes);
  check_methods(options);
  const bool cpu_has_share = is_fixed(options) && options.split.alpha() > 0;
  const bool gpu_has_share = is_fixed(options) && options.split.alpha() < 1;
  require(!cpu_has_share || options.threads != 0U,
          "an alpha above 0 gives the CPU a share, but threads is 0");
  require(!cpu_has_share || memory != Memory::device,
          "an alpha above 0 gives the CPU a share, but it cannot read device memory");
  if (!bars_gpu(options)) return;
  require(!gpu_has_share, "an alpha below 1 gives the GPU a share, but the GPU is switched off");
  require(options.threads != 0U, "nobody would count: threads is 0 and the GPU is switched off");
  require(memory != Memory::device, "the input is in device memory, but the GPU is switched off");
  require(options.worklist != Worklist::shared,
          "the shared worklist needs a GPU, but the GPU is switched off");
}

void check_options_for_records(const Options& options) {
  require(options.kernel.value_or(Kernel::tuned) == Kernel::tuned,
          "the simple kernels count only contiguous samples, on one axis and with no weights, mask "
          "or batch");
  require(options.partition == Partition::input,
          "an output partition counts only contiguous samples, on one axis and with no weights, "
          "mask or batch");
}

GpuNeed gpu_need(const Options& options, Memory memory) {
  if (bars_gpu(options)) return GpuNeed::none;
  if (memory == Memory::device || options.threads == 0U || options.worklist == Worklist::shared) {
    return GpuNeed::required;
  }
  if (is_fixed(options)) return options.split.alpha() < 1 ? GpuNeed::required : GpuNeed::none;
  // Whoever names a method wants to see it at work, whatever it costs to start the GPU.
  const bool names_method =
      options.kernel || policy_of(options) != support::adaptive || names_several_gpus(options);
  if (options.split.kind() == Split::Kind::automatic && !names_method)
    return GpuNeed::if_worthwhile;
  return options.devices ? GpuNeed::required : GpuNeed::if_usable;
}

bool gpu_is_optional(const Options& options, Memory memory) {
  return options.split.kind() == Split::Kind::automatic && !options.devices && !options.kernel &&
         gpu_need(options, memory) != GpuNeed::required;
}

support::PolicyId policy_of(const Options& options) {
  if (!options.policy || options.policy == "adaptive") return support::adaptive;
  const auto* const found = std::ranges::find(support::policy_names, *options.policy);
  if (found != support::policy_names.end()) {
    return static_cast<support::PolicyId>(found - support::policy_names.begin());
  }
  std::string known;
  for (const std::string& name : policies()) known += (known.empty() ? "" : ", ") + name;
  throw InvalidArgument("the policy '" + *options.policy + "' is not one of " + known);
}

std::uint64_t cpu_part(const Options& options, std::uint64_t whole) {
  return static_cast<std::uint64_t>(std::round(options.split.alpha() * static_cast<Number>(whole)));
}

std::optional<std::uint64_t> cpu_bins(const Options& options, std::uint64_t bins) {
  if (options.partition != Partition::output || !is_fixed(options)) return std::nullopt;
  return cpu_part(options, bins);
}

}  // namespace engine
}  // namespace cohist
