#include "support/partitioner/partitioned_run.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <tuple>

#include "support/host.hpp"
#include "support/limits.hpp"
#include "support/policy_choice.hpp"
#include "support/require.hpp"
#include "support/waiting.hpp"

namespace cohist::support {
namespace {

// Workers may each claim all that is left, and the sum must not reach a verdict's flags.
constexpr std::uint64_t max_items = std::uint64_t{1} << 44;

// The least claim of a block is then a small part of the run.
constexpr std::uint64_t chunks_per_worker = 128;

// A thread may be thousands of times slower than the GPU, so its least claim is smaller still where
// the policy can size claims by their time.
constexpr std::uint64_t fine_chunks_per_chunk = 64;

// A claim costs a thread up to 0.5 us, and a block 6.
constexpr float thread_claim_seconds = 16e-6F;
constexpr float block_claim_seconds = 250e-6F;

// Parts of a worker's equal share. Shorter claims slow down even work. Longer ones slow down work
// in costly stripes, or work that does not suit the GPU.
constexpr std::uint64_t first_block_claim_part = 64;
constexpr std::uint64_t longest_block_claim_part = 4;

double seconds_of(std::uint64_t nanoseconds) {
  return static_cast<double>(nanoseconds) * 1e-9;
}

}  // namespace

PartitionedRun::PartitionedRun(PartitionerResources& resources, std::uint64_t items,
                               const worklist::ThreadFunction& on_thread,
                               const worklist::LaunchFunction& launch,
                               const worklist::Options& options)
    : resources_(resources),
      on_thread_(on_thread),
      launch_(launch),
      relaunches_(options.relaunches),
      division_{.items = items, .policy = parse_policy(options.policy)} {
  require(items <= max_items, "items must be at most 2^44");
  require(options.threads.value_or(0) <= max_threads, "threads must be at most 1024");
  require(options.blocks.value_or(0) <= max_blocks, "blocks must be at most 65535");
  require(options.chunk_items != 0U, "a chunk must have at least one item");
  choose_workers(options);
  choose_chunks(options);
}

void PartitionedRun::choose_workers(const worklist::Options& options) {
  const bool is_static = options.split.kind() == Split::Kind::fixed;
  const double alpha = options.split.alpha();
  bool uses_cpu = on_thread_ && options.threads != 0U;
  bool uses_gpu = launch_ && options.blocks != 0U;
  require(uses_cpu || uses_gpu, "nobody would work: both sides are left out");
  if (is_static) {
    require(uses_cpu || alpha == 0, "an alpha above 0 gives the CPU a share, but it is left out");
    require(uses_gpu || alpha == 1, "an alpha below 1 gives the GPU a share, but it is left out");
    uses_cpu = alpha > 0;
    uses_gpu = alpha < 1;
    const auto border =
        static_cast<std::uint64_t>(std::round(alpha * static_cast<double>(division_.items)));
    division_.parts = {{0, border}, {border, division_.items}};
  }
  if (uses_gpu && !resources_.gpu) {
    if (is_static || !uses_cpu) throw DeviceError(resources_.why_no_gpu);
    report_.note = "ran on the CPU alone: " + resources_.why_no_gpu;
    uses_gpu = false;
  }
  if (uses_cpu)
    division_.cpu_workers = options.threads.value_or(std::min(usable_cores(), max_threads));
  if (uses_gpu) division_.gpu_workers = options.blocks.value_or(resources_.gpu->multiprocessors());
}

void PartitionedRun::choose_chunks(const worklist::Options& options) {
  const std::uint64_t share = division_.items / (division_.cpu_workers + division_.gpu_workers);
  const std::uint64_t usual = std::max<std::uint64_t>(share / chunks_per_worker, 1);
  const std::uint64_t least_of_block = std::bit_floor(usual);
  division_.chunk_items = std::min(options.chunk_items.value_or(usual), max_items);
  if (!options.chunk_items && division_.policy.is_adaptive())
    division_.chunk_items = divide_up(least_of_block, fine_chunks_per_chunk);
  const std::uint64_t grain = divide_up(least_of_block, division_.chunk_items);
  const auto whole_grains = [&](std::uint64_t items) {
    return std::max<std::uint64_t>(items / division_.chunk_items / grain, 1) * grain;
  };
  division_.cpu_terms = {.seconds = thread_claim_seconds};
  division_.gpu_terms = {.first = whole_grains(share / first_block_claim_part),
                         .grain = grain,
                         .most = whole_grains(share / longest_block_claim_part),
                         .seconds = block_claim_seconds};
}

Report PartitionedRun::execute() {
  const bool uses_gpu = division_.gpu_workers > 0;
  threads_.resize(division_.cpu_workers);
  const auto tasks = static_cast<unsigned>(std::max<std::size_t>(threads_.size(), 1));
  resources_.pool.require(tasks);
  if (uses_gpu && !resources_.grid) resources_.grid.emplace(*resources_.gpu);
  uses_gpu ? sides_.lay_out(division_, resources_.grid->begin()) : sides_.lay_out(division_);
  try {
    resources_.pool.run(
        tasks,
        [this, uses_gpu](unsigned index) {
          if (index == 0 && uses_gpu) start_gpu();
          if (index < threads_.size()) work(index);
        },
        [this] { keep_gpu_going(); });
    report_threads();
    if (uses_gpu) {
      wait_until([this] { return resources_.grid->poll() && resources_.gpu->is_idle(); });
      report_gpu(resources_.grid->end());
    }
  } catch (...) {
    if (uses_gpu) resources_.grid->abandon();
    throw;
  }

  const std::uint64_t done = report_.samples(Processor::cpu) + report_.samples(Processor::gpu);
  if (done != division_.items) {
    throw Error("the workers did " + std::to_string(done) + " of " +
                std::to_string(division_.items) +
                " items; each must call next() until it gives none");
  }
  report_.worklist = uses_gpu ? Worklist::shared : Worklist::host;
  report_.seconds = seconds_at(nanoseconds());
  return std::move(report_);
}

/// An item counts as done when its worker asks for the next.
Range PartitionedRun::next(unsigned index) {
  Thread& thread = threads_[index];
  thread.time.note(Activity::count);
  thread.items += thread.in_hand;
  if (index == 0) keep_gpu_going();
  const Range items =
      resources_.pool.failed() ? Range{} : thread.claimer.next(sides_.cpu, thread.time);
  thread.in_hand = items.size();
  return items;
}

void PartitionedRun::start_gpu() {
  resources_.grid->start(sides_.gpu, {}, false, [this](const BlockSetup& setup) {
    if (setup.resumes && !relaunches_) {
      throw DeviceError(
          "this GPU's watchdog would kill so long a kernel; set Options::relaunches if yours may "
          "be launched more than once");
    }
    last_launch_ = nanoseconds();
    if (!setup.resumes) first_launch_ = last_launch_;
    GridDevice& gpu = *resources_.gpu;
    gpu.launch([&] {
      launch_({worklist::BlockWork(setup), static_cast<unsigned>(division_.gpu_workers),
               gpu.stream(), setup.resumes});
    });
  });
}

void PartitionedRun::keep_gpu_going() {
  if (division_.gpu_workers > 0 && !resources_.pool.failed()) std::ignore = resources_.grid->poll();
}

void PartitionedRun::work(unsigned index) {
  threads_[index].time = Timekeeper(nanoseconds());
  worklist::ThreadWork work(*this, index);
  on_thread_(work);
}

void PartitionedRun::report_threads() {
  for (int index = 0; const Thread& thread : threads_) {
    report_.workers.push_back({.kind = Processor::cpu,
                               .index = index++,
                               .samples = thread.items,
                               .claims = thread.claimer.claims(),
                               .chunks = divide_up(thread.items, division_.chunk_items),
                               .busy_seconds = seconds_of(thread.time.busy()),
                               .waiting_seconds = seconds_of(thread.time.waiting()),
                               .finish_seconds = seconds_at(thread.time.last())});
  }
}

void PartitionedRun::report_gpu(const GridAccount& account) {
  const std::uint64_t ended = last_launch_ + account.launch_nanoseconds;
  const double seconds = seconds_of(ended - first_launch_);
  const double waiting = std::min(seconds_of(account.waiting_nanoseconds), seconds);
  report_.workers.push_back({.kind = Processor::gpu,
                             .index = resources_.device,
                             .samples = account.items,
                             .claims = account.claims,
                             .chunks = divide_up(account.items, division_.chunk_items),
                             .busy_seconds = seconds - waiting,
                             .waiting_seconds = waiting,
                             .finish_seconds = seconds_at(ended)});
}

double PartitionedRun::seconds_at(std::uint64_t time) const {
  return seconds_of(time - began_);
}

}  // namespace cohist::support
