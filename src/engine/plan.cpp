#include "src/engine/plan.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "cohist/error.hpp"
#include "src/engine/platform.hpp"
#include "support/limits.hpp"

namespace cohist {

Split Split::fixed(double alpha) {
  if (std::isnan(alpha) || alpha < 0 || alpha > 1) {
    throw InvalidArgument("a static alpha must be from 0 to 1, not " + std::to_string(alpha));
  }
  return {Kind::fixed, alpha};
}

namespace engine {
namespace {

constexpr std::uint64_t kibibyte = 1 << 10;
constexpr std::uint64_t mebibyte = 1 << 20;

// These only bound the ways that are tried, and timings choose among those. Each is well to the
// safe side of the size at which `cohist bench --suite sizes` shows the winner change.
constexpr std::uint64_t few_samples = 4096;
constexpr std::uint64_t few_samples_in_many_cells = 1 << 18;
constexpr std::uint64_t gpu_pays_from = 32 * kibibyte;
constexpr std::uint64_t threads_pay_from = 64 * kibibyte;
constexpr std::uint64_t both_sides_pay_from = 2 * mebibyte;
constexpr std::uint64_t late_gpu_pays_from = 8 * mebibyte;
constexpr std::uint64_t page_faults_pay_from = 512 * mebibyte;

// Less would not repay waking a thread and merging its table.
constexpr std::uint64_t least_bytes_per_thread = 16 * kibibyte;

// An input is cut into about this many chunks, so that the last ones unbalance little. On the
// shared worklist a thread takes one chunk at a time, and reads long ones 2% faster.
constexpr std::uint64_t usual_chunks = 2048;
constexpr std::uint64_t least_chunk_bytes = 16 * kibibyte;
constexpr std::uint64_t most_host_chunk_bytes = 128 * kibibyte;
constexpr std::uint64_t most_shared_chunk_bytes = mebibyte;

// From here a table leaves the L1 and L2 caches, and the GPU alone may be the fastest.
constexpr kernels::Cell many_cells = 65536;

// Each cell is an atomic addition across the link: 2^20 of them take 40 ms.
constexpr kernels::Cell most_cells_worth_sharing = (1U << 17) + 3;

// 8 MiB for each thread.
constexpr kernels::Cell max_private_cells = (1U << 21) + 3;

bool is_fixed(const Options& options) {
  return options.split.kind() == Split::Kind::fixed;
}

bool bars_gpu(const Options& options) {
  return options.blocks == 0U || (options.devices && options.devices->empty());
}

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
  if (options.devices && !options.devices->empty()) {
    require(options.devices->size() == 1, "only one device can be used at a time");
    require(options.devices->front() >= 0, "a device is a number from 0 up");
  }
}

/// Why the shared worklist cannot serve, or nothing.
std::string shared_obstacle(const Situation& situation) {
  if (!situation.concurrent_managed_access) {
    return "this GPU cannot use managed memory while the CPU does";
  }
  if (situation.cells > max_shared_cells) {
    return "the shared histogram holds at most " + std::to_string(max_shared_cells - 3) + " bins";
  }
  if (situation.memory == Memory::pageable && !situation.why_unpinnable.empty()) {
    return "the input cannot be pinned (" + situation.why_unpinnable + ")";
  }
  return {};
}

void choose_worklist(Plan& plan, const Situation& situation, const Options& options,
                     bool prefers_shared) {
  if (options.worklist ? options.worklist == Worklist::shared : prefers_shared) {
    std::string obstacle = shared_obstacle(situation);
    if (obstacle.empty() && !options.worklist && situation.cells > most_cells_worth_sharing) {
      obstacle = "so many bins are slow to add up in managed memory";
    }
    if (obstacle.empty()) {
      plan.worklist = Worklist::shared;
    } else if (options.worklist) {
      throw DeviceError("the shared worklist cannot be used: " + obstacle);
    } else {
      plan.note = "using the host worklist: " + obstacle;
    }
  }
  const bool gpu_reads_pageable = situation.memory == Memory::pageable && situation.samples > 0 &&
                                  plan.cpu_samples != situation.samples;
  plan.pins_input = gpu_reads_pageable && plan.worklist == Worklist::shared;
  plan.staged = gpu_reads_pageable && plan.worklist == Worklist::host;
}

unsigned worthwhile_threads(const Situation& situation) {
  const std::uint64_t by_work = situation.bytes() / least_bytes_per_thread;
  const std::uint64_t by_table = situation.cells > max_private_cells
                                     ? by_work
                                     : situation.samples / std::max(situation.cells, 1U);
  return static_cast<unsigned>(
      std::clamp<std::uint64_t>(std::min(by_work, by_table), 1, situation.cores));
}

unsigned feeders_for(const Situation& situation) {
  const std::uint64_t slots = support::divide_up<std::uint64_t>(situation.bytes(), slot_bytes);
  return static_cast<unsigned>(
      std::clamp<std::uint64_t>(std::min<std::uint64_t>(situation.cores / 2, slots), 1, max_lanes));
}

bool is_promising(Way way, const Situation& situation, const Options& options) {
  const std::uint64_t bytes = situation.bytes();
  const bool small = bytes < both_sides_pay_from;
  const bool huge = bytes >= page_faults_pay_from;
  const bool ready = situation.gpu == GpuState::ready;
  const bool pinned = situation.memory == Memory::pinned;
  const bool large_table = situation.cells >= many_cells;
  switch (way) {
    case Way::one_thread:
      return small && options.threads.value_or(1) == 1;
    case Way::cpu:
      if (small) return options.threads ? options.threads > 1U : bytes >= threads_pay_from;
      return !(ready && pinned && huge);
    case Way::gpu:
      return ready && !options.threads && (large_table || !huge) && bytes >= gpu_pays_from;
    case Way::both_host:
      return ready && !small;
    case Way::both_fed:
      return ready && !small && !pinned && !options.threads && situation.cores >= 4;
    case Way::both_shared:
      return ready && pinned && huge && !options.worklist && !large_table &&
             shared_obstacle(situation).empty();
    default:
      return false;
  }
}

void plan_automatic(Plan& plan, const Situation& situation, const Options& options, Way way) {
  plan.few = way == Way::few;
  plan.uses_gpu = way >= Way::gpu;
  plan.gpu_joins_late = plan.uses_gpu && situation.gpu == GpuState::cold;
  if (way != Way::gpu) {
    plan.counters =
        options.threads.value_or(way <= Way::one_thread ? 1 : worthwhile_threads(situation));
  }
  if (plan.uses_gpu) choose_worklist(plan, situation, options, way == Way::both_shared);
  if (plan.staged && (way == Way::gpu || way == Way::both_fed)) {
    plan.feeders = feeders_for(situation);
    plan.counters = std::min(plan.counters, situation.cores - plan.feeders);
  }
}

void plan_requested(Plan& plan, const Situation& situation, const Options& options) {
  plan.uses_gpu = situation.gpu == GpuState::ready;
  if (is_fixed(options)) {
    plan.cpu_samples = static_cast<std::uint64_t>(
        std::round(options.split.alpha() * static_cast<Number>(situation.samples)));
  } else if (!plan.uses_gpu && !bars_gpu(options)) {
    plan.note = "no usable GPU, so only CPU threads count: " + situation.why_absent;
  }
  if (plan.uses_gpu) choose_worklist(plan, situation, options, true);
  if (plan.staged) plan.feeders = feeders_for(situation);
  if (situation.memory != Memory::device && (!is_fixed(options) || options.split.alpha() > 0)) {
    plan.counters = options.threads.value_or(std::max(situation.cores - plan.feeders, 1U));
  }
}

}  // namespace

void check_options(const Options& options, std::size_t sample_bytes, Memory memory) {
  check_limits(options, sample_bytes);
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

GpuNeed gpu_need(const Options& options, Memory memory) {
  if (bars_gpu(options)) return GpuNeed::none;
  if (memory == Memory::device || options.threads == 0U || options.worklist == Worklist::shared) {
    return GpuNeed::required;
  }
  if (is_fixed(options)) return options.split.alpha() < 1 ? GpuNeed::required : GpuNeed::none;
  if (options.split.kind() == Split::Kind::automatic) return GpuNeed::if_worthwhile;
  return options.devices ? GpuNeed::required : GpuNeed::if_usable;
}

std::vector<Way> promising_ways(const Situation& situation, const Options& options) {
  if (options.split.kind() != Split::Kind::automatic) return {Way::as_asked};
  if (situation.memory == Memory::device || options.threads == 0U) return {Way::gpu};
  if (options.worklist == Worklist::shared) return {Way::both_shared};
  const bool few = situation.samples <= std::clamp<std::uint64_t>(situation.cells, few_samples,
                                                                  few_samples_in_many_cells);
  if (few && options.threads.value_or(1) == 1 && !options.chunk_bytes) return {Way::few};
  if (situation.gpu == GpuState::cold && situation.bytes() >= late_gpu_pays_from) {
    return {Way::both_host};
  }
  std::vector<Way> ways{Way::one_thread, Way::both_shared, Way::both_host,
                        Way::both_fed,   Way::cpu,         Way::gpu};
  std::erase_if(ways, [&](Way way) { return !is_promising(way, situation, options); });
  return ways;
}

Plan make_plan(const Situation& situation, const Options& options, Way way) {
  Plan plan;
  if (way == Way::as_asked) {
    plan_requested(plan, situation, options);
  } else {
    plan_automatic(plan, situation, options, way);
  }
  const bool expects_threads =
      options.threads ? options.threads > 0U : options.split.kind() == Split::Kind::dynamic;
  if (situation.memory == Memory::device && expects_threads) {
    plan.note = "the input is in device memory, so only the GPU counts";
  }
  const std::uint64_t usual_chunk_bytes =
      std::clamp(std::bit_floor(situation.bytes() / usual_chunks), least_chunk_bytes,
                 plan.sides_lease() ? most_shared_chunk_bytes : most_host_chunk_bytes);
  plan.chunk_samples = options.chunk_bytes.value_or(usual_chunk_bytes) / situation.sample_bytes;
  // A table with far more cells than the thread has samples costs more to merge than it saves.
  plan.private_tables =
      situation.cells <= max_private_cells &&
      situation.cells <=
          std::max<std::uint64_t>(8 * (situation.samples / std::max(plan.counters, 1U)),
                                  few_samples * 2);
  return plan;
}

}  // namespace engine
}  // namespace cohist
