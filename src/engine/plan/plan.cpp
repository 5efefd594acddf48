#include "src/engine/plan/plan.hpp"

#include <algorithm>
#include <bit>

#include "cohist/error.hpp"
#include "src/engine/plan/settings.hpp"
#include "src/engine/run/shared_histogram.hpp"

namespace cohist::engine {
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
constexpr std::uint64_t shared_worklist_pays_from = 64 * mebibyte;
constexpr std::uint64_t one_side_loses_from = 512 * mebibyte;

// Less would not repay waking a thread and merging its table.
constexpr std::uint64_t least_bytes_per_thread = 16 * kibibyte;

// An input is cut into about this many chunks, so that the last ones unbalance little. On the
// shared worklist a thread takes one chunk at a time, and reads long ones 2% faster.
constexpr std::uint64_t usual_chunks = 2048;
constexpr std::uint64_t usual_staged_chunks = 512;  // a block waits for the copy of each
constexpr std::uint64_t least_chunk_bytes = 16 * kibibyte;
constexpr std::uint64_t most_host_chunk_bytes = 128 * kibibyte;
constexpr std::uint64_t most_shared_chunk_bytes = mebibyte;

// From here a table leaves the L1 and L2 caches, and the GPU alone may be the fastest.
constexpr kernels::Cell many_cells = 65536;

// The CPU takes a managed page of 512 cells in 20 to 40 us, so 2^20 cells take 40 ms or more.
constexpr kernels::Cell most_cells_worth_sharing = (1U << 17) + 3;

// 8 MiB for each thread.
constexpr kernels::Cell max_private_cells = (1U << 21) + 3;

/// Why the shared worklist cannot serve, or nothing.
std::string shared_obstacle(const Situation& situation) {
  if (situation.gpus > 1) return "the shared one serves a single GPU";
  if (!situation.concurrent_managed_access) {
    return "this GPU cannot use managed memory while the CPU does";
  }
  if (situation.cells > max_shared_cells) {
    return "the shared histogram holds at most " + std::to_string(max_shared_cells - 3) + " bins";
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
  plan.staged = situation.memory == Memory::pageable && situation.samples > 0 &&
                !(plan.parts && plan.parts->gpu.empty());
}

unsigned worthwhile_threads(const Situation& situation) {
  const std::uint64_t by_work = situation.bytes() / least_bytes_per_thread;
  const std::uint64_t table_cells = std::max<std::uint64_t>(situation.cells / situation.sheets, 1);
  const std::uint64_t by_table =
      table_cells > max_private_cells ? by_work : situation.samples / table_cells;
  return static_cast<unsigned>(
      std::clamp<std::uint64_t>(std::min(by_work, by_table), 1, situation.cores));
}

unsigned feeders_for(const Situation& situation) {
  const std::uint64_t slots = support::divide_up<std::uint64_t>(situation.bytes(), slot_bytes);
  return static_cast<unsigned>(
      std::clamp<std::uint64_t>(std::min<std::uint64_t>(situation.cores / 2, slots), situation.gpus,
                                max_lanes * situation.gpus));
}

/// One thread adds the totals of all rows that a GPU sends back, at a fraction of the link's speed.
bool gpu_repays_its_totals(const Situation& situation) {
  return situation.sheets == 1 || situation.cells * sizeof(std::uint64_t) <= situation.bytes() / 64;
}

bool is_promising(Way way, const Situation& situation, const Options& options) {
  const std::uint64_t bytes = situation.bytes();
  const bool small = bytes < both_sides_pay_from;
  const bool huge = bytes >= one_side_loses_from;
  const bool ready = situation.gpu == GpuState::ready && gpu_repays_its_totals(situation);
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
      return ready && !small && !pinned && !options.threads &&
             situation.cores >= 4 * situation.gpus;
    case Way::both_shared:
      return ready && pinned && bytes >= shared_worklist_pays_from && !options.worklist &&
             !large_table && shared_obstacle(situation).empty();
    default:
      return false;
  }
}

std::string no_gpu_note(const Situation& situation) {
  return "no usable GPU, so only CPU threads count: " + situation.why_absent;
}

Parts parts_of(const Situation& situation, const Options& options) {
  const std::uint64_t all = situation.samples;
  if (const auto bins = cpu_bins(options, situation.bins)) {
    return {{0, *bins > 0 ? all : 0}, {0, *bins < situation.bins ? all : 0}};
  }
  const std::uint64_t border = cpu_part(options, all);
  return {{0, border}, {border, all}};
}

void plan_automatic(Plan& plan, const Situation& situation, const Options& options, Way way) {
  plan.few = way == Way::few;
  plan.gpus = way >= Way::gpu ? situation.gpus : 0;
  plan.gpu_joins_late = plan.gpus > 0 && situation.gpu == GpuState::cold;
  if (way != Way::gpu) {
    plan.counters =
        options.threads.value_or(way <= Way::one_thread ? 1 : worthwhile_threads(situation));
  }
  if (plan.gpus > 0) choose_worklist(plan, situation, options, way == Way::both_shared);
  if (plan.staged && (way == Way::gpu || way == Way::both_fed)) {
    plan.feeders = feeders_for(situation);
    plan.counters =
        std::min(plan.counters, situation.cores - std::min(plan.feeders, situation.cores));
  }
  if (options.partition == Partition::output) {
    plan.note = "without a static alpha to divide the bins, one side takes them all";
  }
  if (options.kernel && !situation.why_absent.empty()) plan.note = no_gpu_note(situation);
}

void plan_requested(Plan& plan, const Situation& situation, const Options& options) {
  plan.gpus = situation.gpu == GpuState::ready ? situation.gpus : 0;
  if (is_fixed(options)) {
    plan.parts = parts_of(situation, options);
  } else if (plan.gpus == 0 && !bars_gpu(options)) {
    plan.note = no_gpu_note(situation);
  }
  if (plan.gpus > 0) choose_worklist(plan, situation, options, true);
  const bool cpu_counts =
      situation.memory != Memory::device && (!is_fixed(options) || options.split.alpha() > 0);
  // Threads serve blocks between two pieces of their own, unless their number is part of the
  // request.
  const bool counters_serve = plan.serves_blocks() && cpu_counts && !options.threads;
  if (plan.staged && !counters_serve) plan.feeders = feeders_for(situation);
  if (cpu_counts) {
    plan.counters =
        options.threads.value_or(situation.cores - std::min(plan.feeders, situation.cores - 1));
  }
}

}  // namespace

unsigned Plan::stagers() const {
  if (!staged || blocks_claim()) return 0;
  return feeders > 0 ? feeders : std::min(counters, max_lanes * gpus);
}

std::size_t Plan::staging_bytes() const {
  return serves_blocks() ? support::StagingRing::buffer_bytes : slot_bytes;
}

std::vector<Way> promising_ways(const Situation& situation, const Options& options) {
  if (options.split.kind() != Split::Kind::automatic) return {Way::as_asked};
  if (situation.memory == Memory::device || options.threads == 0U) return {Way::gpu};
  const bool divides_bins = options.partition == Partition::output;
  if (options.worklist == Worklist::shared) return {divides_bins ? Way::gpu : Way::both_shared};
  const bool ready = situation.gpu == GpuState::ready;
  const bool names_gpu_work = ready && (options.kernel || situation.gpus > 1);
  if (divides_bins) return {names_gpu_work ? Way::gpu : Way::cpu};
  if (names_gpu_work)
    return options.threads ? std::vector{Way::both_host} : std::vector{Way::gpu, Way::both_host};
  const bool few = situation.samples <= std::clamp<std::uint64_t>(situation.cells, few_samples,
                                                                  few_samples_in_many_cells);
  const bool needs_worklist =
      options.chunk_bytes || options.policy || options.trace || situation.records;
  if (few && options.threads.value_or(1) == 1 && !needs_worklist) return {Way::few};
  if (situation.gpu == GpuState::cold && situation.bytes() >= late_gpu_pays_from &&
      gpu_repays_its_totals(situation)) {
    return {Way::both_host};
  }
  std::vector<Way> ways{Way::one_thread, Way::both_shared, Way::both_host,
                        Way::both_fed,   Way::cpu,         Way::gpu};
  std::erase_if(ways, [&](Way way) { return !is_promising(way, situation, options); });
  return ways;
}

Plan make_plan(const Situation& situation, const Options& options, Way way) {
  Plan plan;
  plan.policy = policy_of(options);
  plan.stationary_counter = options.policy == "fixed";  // which is Chai's protocol, to compare with
  if (way == Way::as_asked) {
    plan_requested(plan, situation, options);
  } else {
    plan_automatic(plan, situation, options, way);
  }
  // A profiler or debugger may make a launch wait for its blocks, so another thread must serve
  // them.
  if (plan.serves_blocks() && plan.threads() == 1 && situation.cores > 1) ++plan.feeders;
  const bool expects_threads =
      options.threads ? options.threads > 0U : options.split.kind() == Split::Kind::dynamic;
  if (situation.memory == Memory::device && expects_threads) {
    plan.note = "the input is in device memory, so only the GPU counts";
  }
  const std::uint64_t chunks = plan.serves_blocks() ? usual_staged_chunks : usual_chunks;
  const std::uint64_t usual_chunk_bytes =
      std::clamp(std::bit_floor(situation.bytes() / chunks), least_chunk_bytes,
                 plan.blocks_claim() ? most_shared_chunk_bytes : most_host_chunk_bytes);
  plan.chunk_samples =
      options.chunk_bytes
          ? std::max<std::uint64_t>(*options.chunk_bytes / situation.sample_bytes, 1)
          : std::bit_floor(usual_chunk_bytes / situation.sample_bytes);
  // A table with far more cells than the thread has samples costs more to merge than it saves.
  plan.private_tables =
      situation.cells <= max_private_cells &&
      situation.cells <=
          std::max<std::uint64_t>(8 * (situation.samples / std::max(plan.counters, 1U)),
                                  few_samples * 2);
  return plan;
}

}  // namespace cohist::engine
