#include "support/partitioner/partitioned_run.hpp"

#include <algorithm>
#include <cmath>

#include "support/host.hpp"
#include "support/limits.hpp"
#include "support/policy_choice.hpp"
#include "support/require.hpp"

namespace cohist::support {
namespace {

// Workers may each claim all that is left, and the sum must not pass the counter's top bit.
constexpr std::uint64_t max_items = std::uint64_t{1} << 44;

// The last chunk of the slowest worker is then a small part of the run.
constexpr std::uint64_t chunks_per_worker = 128;

/// Nothing is known of the time that a chunk takes, so leases are measured in workers. A side
/// commits itself to a 16th of the list at most, since the work may be uneven along it.
LeaseTerms lease_terms(const Division& division, std::uint64_t workers) {
  const std::uint64_t all = division.cpu_workers + division.gpu_workers;
  if (division.parts || workers == all) return {.finishes = true, .alone = true};
  const std::uint64_t chunks = divide_up(division.items, division.chunk_items);
  return {.first = 2 * workers, .lookahead = all, .most = std::max(chunks / 16, 2 * workers)};
}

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
  const std::uint64_t usual =
      division_.items / (chunks_per_worker * (division_.cpu_workers + division_.gpu_workers));
  division_.chunk_items =
      std::clamp<std::uint64_t>(options.chunk_items.value_or(usual), 1, max_items);
  division_.cpu_terms = lease_terms(division_, division_.cpu_workers);
  division_.cpu_terms.finishes = true;
  division_.gpu_terms = lease_terms(division_, division_.gpu_workers);
}

Report PartitionedRun::execute() {
  const bool uses_gpu = division_.gpu_workers > 0;
  threads_.resize(division_.cpu_workers);
  const auto tasks = static_cast<unsigned>(std::max<std::size_t>(threads_.size(), 1));
  resources_.pool.require(tasks);
  if (uses_gpu) {
    division_.pages =
        resources_.pages ? &*resources_.pages : &resources_.pages.emplace(*resources_.gpu);
    division_.pages->start_run();
  }
  sides_.lay_out(division_);
  try {
    resources_.pool.run(tasks, [this, uses_gpu](unsigned index) {
      if (index == 0 && uses_gpu) start_gpu();
      if (index < threads_.size()) work(index);
    });
    report_threads();
    if (uses_gpu) report_gpu(resources_.gpu->wait());
  } catch (...) {
    if (uses_gpu) resources_.gpu->abandon();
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
  const Range items = resources_.pool.failed()
                          ? Range{}
                          : thread.claimer.next(sides_.cpu, sides_.cpu_state, ~std::uint64_t{0});
  thread.time.note(Activity::claim);
  thread.in_hand = items.size();
  return items;
}

void PartitionedRun::start_gpu() {
  resources_.gpu->start(sides_.gpu, [this](const BlockSetup* setup, CUstream_st* stream) {
    launched_ = nanoseconds();
    launch_({worklist::BlockWork(setup), static_cast<unsigned>(division_.gpu_workers), stream});
  });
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

void PartitionedRun::report_gpu(const KernelHost::Outcome& outcome) {
  const GridAccount& account = outcome.account;
  if (account.stalled) throw DeviceError("GPU blocks gave up waiting for the shared worklist");
  const double waiting = std::min(seconds_of(account.waiting_nanoseconds), outcome.seconds);
  report_.workers.push_back({.kind = Processor::gpu,
                             .index = resources_.device,
                             .samples = account.items,
                             .claims = account.claims,
                             .chunks = divide_up(account.items, division_.chunk_items),
                             .busy_seconds = outcome.seconds - waiting,
                             .waiting_seconds = waiting,
                             .finish_seconds = seconds_at(launched_) + outcome.seconds});
}

double PartitionedRun::seconds_at(std::uint64_t time) const {
  return seconds_of(time - began_);
}

}  // namespace cohist::support
