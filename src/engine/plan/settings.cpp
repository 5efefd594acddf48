#include "src/engine/plan/settings.hpp"

#include <algorithm>
#include <cmath>
#include <string>

#include "cohist/axis.hpp"
#include "cohist/error.hpp"
#include "src/engine/tuning.hpp"
#include "support/limits.hpp"
#include "support/policy_choice.hpp"
#include "support/require.hpp"

namespace cohist::engine {
namespace {

using support::require;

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

bool bars_gpu(const Options& options) {
  return options.blocks == 0U || (options.devices && options.devices->empty());
}

bool names_several_gpus(const Options& options) {
  return options.devices && options.devices->size() > 1;
}

void check_methods(const Options& options) {
  require(options.kernel.value_or(Kernel::tuned) <= Kernel::warp, "the kernel is not a Kernel");
  require(options.partition != Partition::output || options.split.kind() != Split::Kind::dynamic,
          "an output partition divides the bins by a static alpha, so it cannot be dynamic");
  require(options.worklist != Worklist::shared || !names_several_gpus(options),
          "the shared worklist serves one GPU; several need the host worklist");
}

void check_sides(const Options& options, bool is_static, Memory memory) {
  const bool cpu_has_share = is_static && options.split.alpha() > 0;
  const bool gpu_has_share = is_static && options.split.alpha() < 1;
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

std::span<const int> devices_for(const Options& options, const InputLocation& location) {
  if (!options.devices || options.devices->empty()) return {&location.device, 1};
  for (const int device : *options.devices) {
    if (location.memory == Memory::device && device != location.device) {
      throw InvalidArgument("the input is in the memory of device " +
                            std::to_string(location.device) + ", not " + std::to_string(device));
    }
  }
  return *options.devices;
}

GpuNeed need_for(const Options& options, const support::Policy& policy, Memory memory) {
  if (bars_gpu(options)) return GpuNeed::none;
  if (memory == Memory::device || options.threads == 0U || options.worklist == Worklist::shared) {
    return GpuNeed::required;
  }
  if (options.split.kind() == Split::Kind::fixed)
    return options.split.alpha() < 1 ? GpuNeed::required : GpuNeed::none;
  // A caller who names a kernel, a policy or several GPUs wants to see the GPU use them, whatever
  // it costs to start it.
  const bool is_experiment = options.kernel || !policy.is_adaptive() || names_several_gpus(options);
  if (options.split.kind() == Split::Kind::automatic && !is_experiment)
    return GpuNeed::if_worthwhile;
  return options.devices ? GpuNeed::required : GpuNeed::if_usable;
}

}  // namespace

Settings::Settings(const Options& asked, const Input& input)
    : options(asked),
      is_automatic(asked.split.kind() == Split::Kind::automatic),
      is_static(asked.split.kind() == Split::Kind::fixed),
      divides_bins(is_static && asked.partition == Partition::output),
      kernel(asked.kernel.value_or(Kernel::tuned)),
      policy(asked.policy ? support::parse_policy(*asked.policy) : support::Policy()),
      gpu_need(need_for(asked, policy, input.location.memory)),
      gpu_is_optional(is_automatic && !asked.devices && !asked.kernel &&
                      gpu_need != GpuNeed::required) {
  check_limits(asked, size_of(input.type_of(0)));
  check_methods(asked);
  check_sides(asked, is_static, input.location.memory);
  devices = devices_for(asked, input.location);
}

std::uint64_t Settings::cpu_part(std::uint64_t whole) const {
  return static_cast<std::uint64_t>(std::round(options.split.alpha() * static_cast<Number>(whole)));
}

Options options_for_extent(const Settings& asked, const Input& input) {
  Options options{.should_stop = asked.options.should_stop};
  if (input.location.memory == Memory::device) return options;
  options.blocks = 0;
  if (asked.options.threads > 0U) {
    const std::uint64_t worthwhile =
        std::max<std::uint64_t>(input.bytes() / tuning::least_extent_bytes_per_thread, 1);
    options.threads =
        static_cast<unsigned>(std::min<std::uint64_t>(*asked.options.threads, worthwhile));
  }
  return options;
}

Options options_for_one_side(const Options& asked, const Input& input) {
  check_options_for_records(Settings(asked, input).options);
  Options options{.should_stop = asked.should_stop, .trace = asked.trace};
  if (input.location.memory == Memory::device) return options;
  options.blocks = 0;
  if (asked.threads > 0U) options.threads = asked.threads;
  return options;
}

void check_options_for_records(const Options& options) {
  require(options.kernel.value_or(Kernel::tuned) == Kernel::tuned,
          "the simple kernels are only for a histogram of contiguous samples, on one axis and with "
          "no weights, mask or batch");
  require(options.partition == Partition::input,
          "an output partition is only for a histogram of contiguous samples, on one axis and with "
          "no weights, mask or batch");
}

}  // namespace cohist::engine
