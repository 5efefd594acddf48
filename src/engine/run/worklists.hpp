// The tuning of leases.
#pragma once

#include <algorithm>

#include "src/engine/job.hpp"
#include "support/worklist/lease_pacer.hpp"

namespace cohist::engine {

// On the shared worklist a claim takes up to 100 us, in which a PCIe 5 link and 16 cores count
// about this much. Workers also take their chunks in bursts, and with fewer ahead they ran 3%
// slower.
inline constexpr std::uint64_t shared_lookahead_bytes = 12 << 20;
inline constexpr std::uint64_t shared_lookahead_chunks = 48;

// A first lease lasts about 200 us, which is long enough to show a side's pace.
inline constexpr std::uint64_t shared_first_gpu_bytes = 8 << 20;
inline constexpr std::uint64_t shared_first_thread_bytes = 1 << 20;

// Less does not repay a thread's page fault, or a launch.
inline constexpr std::uint64_t least_cpu_lease_bytes = 2 << 20;
inline constexpr std::uint64_t least_gpu_lease_bytes = 256 << 10;

// On the host worklist a claim takes a poll and a launch, some 50 us.
inline constexpr std::uint64_t host_lookahead_bytes = 4 << 20;

/// Paces vary, so a side commits itself to a 16th of a large input, and the other can take the
/// rest.
[[nodiscard]] inline support::LeaseTerms shared_lease_terms(const Job& job,
                                                            std::uint64_t first_bytes,
                                                            std::uint64_t least_bytes) {
  return {.first = job.chunks_in(first_bytes),
          .lookahead = std::max(job.chunks_in(shared_lookahead_bytes), shared_lookahead_chunks),
          .least = job.chunks_in(least_bytes),
          .most = job.chunks_in(
              std::max<std::uint64_t>(job.samples * job.sample_bytes / 16, 32 << 20))};
}

[[nodiscard]] inline support::LeaseTerms cpu_lease_terms(const Job& job) {
  support::LeaseTerms terms = shared_lease_terms(
      job, shared_first_thread_bytes * job.plan.cpu_workers, least_cpu_lease_bytes);
  terms.finishes = true;
  return terms;
}

[[nodiscard]] inline support::LeaseTerms gpu_lease_terms(const Job& job) {
  const bool no_threads = job.plan.parts || job.plan.cpu_workers == 0;
  if (job.plan.sides_lease() && !no_threads) {
    support::LeaseTerms terms =
        shared_lease_terms(job, shared_first_gpu_bytes, least_gpu_lease_bytes);
    // Threads may stop serving, and whatever the blocks hold by then is left to the end.
    if (job.plan.staged) {
      terms.most = std::max(terms.most / 7, terms.first);
      terms.lookahead = terms.first;
    }
    return terms;
  }
  return {.first = job.chunks_in(host_lookahead_bytes),
          .lookahead = job.chunks_in(host_lookahead_bytes),
          .least = job.chunks_in(least_gpu_lease_bytes),
          .finishes = no_threads,
          .alone = no_threads && job.plan.gpus == 1};
}

}  // namespace cohist::engine
