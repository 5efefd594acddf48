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

void Worklists::prepare(const Job& job, Gpu* first_gpu, SharedHistogram* shared) {
  const Plan& plan = job.plan;
  support::Division division{.items = job.input.samples,
                             .parts = plan.parts,
                             .chunk_items = plan.chunk_samples,
                             .policy = job.settings.policy,
                             .cpu_workers = plan.cpu_workers,
                             .gpu_workers = plan.staged ? plan.feeders : plan.gpus,
                             .cpu_terms = cpu_lease_terms(job),
                             .gpu_terms = gpu_lease_terms(job)};
  support::SharedPages* const pages = shared != nullptr ? &shared->start_run(job) : nullptr;
  if (pages != nullptr && plan.blocks_claim()) {
    division.pages = pages;
    division.gpu_workers =
        first_gpu->claiming_blocks(plan.parts ? plan.parts->gpu.size() : job.input.samples);
    if (plan.staged) {
      pages->control().staging = {};
      ring = {pages->control().staging.data(), first_gpu->ring_buffers(), job.buffer_samples};
    }
  }
  lay_out(division);
}

}  // namespace cohist::engine
