#include "src/engine/run/worklists.hpp"

#include <algorithm>

namespace cohist::engine {
namespace {

// On the shared worklist a claim takes up to 100 us, in which a PCIe 5 link and 16 cores count
// about this much. Workers also take their chunks in bursts, and with fewer ahead they ran 3%
// slower.
constexpr std::uint64_t shared_lookahead_bytes = 12 << 20;
constexpr std::uint64_t shared_lookahead_chunks = 48;

// A first lease lasts about 200 us, which is long enough to show a side's pace.
constexpr std::uint64_t shared_first_gpu_bytes = 8 << 20;
constexpr std::uint64_t shared_first_thread_bytes = 1 << 20;

// Less does not repay a thread's page fault, or a launch.
constexpr std::uint64_t least_cpu_lease_bytes = 2 << 20;
constexpr std::uint64_t least_gpu_lease_bytes = 256 << 10;

// On the host worklist a claim takes a poll and a launch, some 50 us.
constexpr std::uint64_t host_lookahead_bytes = 4 << 20;

// While threads merge large tables, the link carries about this much for each of their cells.
constexpr std::uint64_t link_bytes_per_merged_cell = 12;

/// Paces vary, so a side commits itself to a 16th of a large input, and the other can take the
/// rest.
support::LeaseTerms shared_lease_terms(const Job& job, std::uint64_t first_bytes,
                                       std::uint64_t least_bytes) {
  return {.first = job.chunks_in(first_bytes),
          .lookahead = std::max(job.chunks_in(shared_lookahead_bytes), shared_lookahead_chunks),
          .least = job.chunks_in(least_bytes),
          .most = job.chunks_in(std::max<std::uint64_t>(job.input.bytes() / 16, 32 << 20))};
}

support::LeaseTerms cpu_lease_terms(const Job& job) {
  support::LeaseTerms terms = shared_lease_terms(
      job, shared_first_thread_bytes * job.plan.cpu_workers, least_cpu_lease_bytes);
  terms.finishes = true;
  return terms;
}

support::LeaseTerms gpu_lease_terms(const Job& job) {
  const bool no_threads = job.plan.parts || job.plan.cpu_workers == 0;
  if (job.plan.sides_lease() && !no_threads) {
    support::LeaseTerms terms =
        shared_lease_terms(job, shared_first_gpu_bytes, least_gpu_lease_bytes);
    // Threads may stop serving blocks at any time. What the blocks have leased then waits until the
    // end of the run, so their leases are kept small.
    if (job.plan.staged) {
      terms.most = std::max(terms.most / 7, terms.first);
      terms.lookahead = terms.first;
    }
    return terms;
  }
  const std::uint64_t merged_cells =
      job.plan.private_tables ? job.totals.words() / job.totals.segments * job.plan.cpu_workers : 0;
  return {.first = job.chunks_in(host_lookahead_bytes),
          .lookahead = job.chunks_in(host_lookahead_bytes),
          .least = job.chunks_in(least_gpu_lease_bytes),
          .overrun = job.chunks_in(merged_cells * link_bytes_per_merged_cell) - 1,
          .finishes = no_threads,
          .alone = no_threads && job.plan.gpus == 1};
}

}  // namespace

void Worklists::lay_out(const Job& job, Gpu* first_gpu, SharedHistogram* shared) {
  const Plan& plan = job.plan;
  const support::Range all{0, job.input.samples};
  const Parts parts = plan.parts.value_or(Parts{all, all});
  cpu = {.terms = cpu_lease_terms(job),
         .patience = ~std::uint64_t{0},  // a thread's claim always returns
         .policy = job.settings.policy};
  gpu = {.terms = gpu_lease_terms(job), .policy = job.settings.policy};

  cpu.own = gpu.other = &cpu_progress_;
  gpu.own = cpu.other = &gpu_progress_;

  Counters counters{plan.parts ? cpu_counter_ : gpu_counter_, gpu_counter_};
  if (shared != nullptr) share(job, *shared, counters);
  cpu.list = {counters.cpu, parts.cpu, plan.chunk_samples};
  gpu.list = {counters.gpu, parts.gpu, plan.chunk_samples};

  gpu.workers = plan.staged ? plan.feeders : plan.gpus;
  if (shared != nullptr && plan.blocks_claim()) {
    gpu.workers = first_gpu->claiming_blocks(parts.gpu.size());
    if (plan.staged) {
      shared->control().staging = {};
      ring = {shared->control().staging.data(), first_gpu->ring_buffers(), job.buffer_samples};
    }
  }
  cpu.workers = plan.cpu_workers;
  if (plan.parts) return;
  cpu.other_workers = gpu.workers;
  gpu.other_workers = cpu.workers;
}

/// Replaces the counters that blocks claim from with managed ones.
void Worklists::share(const Job& job, SharedHistogram& shared, Counters& counters) {
  const Plan& plan = job.plan;
  const bool both_claim = !plan.parts && plan.cpu_workers > 0;
  if (both_claim && plan.sides_lease()) set_first_leases_aside(job);
  shared.start_run(job, gpu.first_lease.end);
  cpu.own = gpu.other = &shared.control().cpu_progress;
  gpu.own = cpu.other = &shared.control().gpu_progress;
  if (!both_claim) {
    if (plan.blocks_claim()) counters.gpu = shared.gpu_counter();
  } else if (plan.stationary_counter) {
    counters.cpu = counters.gpu = shared.stationary_counter();
  } else {
    counters = {shared.moving_counter(false), shared.moving_counter(true)};
  }
}

/// Gives each side its first lease before the launch, so that neither begins by waiting for a
/// claim.
void Worklists::set_first_leases_aside(const Job& job) {
  const std::uint64_t chunks = support::divide_up(job.input.samples, job.plan.chunk_samples);
  const std::uint64_t border = std::min(cpu.terms.first, chunks / 2);
  cpu.first_lease = {0, border};
  gpu.first_lease = {border, border + std::min(gpu.terms.first, chunks / 3)};
}

}  // namespace cohist::engine
