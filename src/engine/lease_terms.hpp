// The tuning of leases.
#pragma once

#include <algorithm>

#include "src/engine/job.hpp"
#include "support/lease_pacer.hpp"

namespace cohist::engine {

// On the shared worklist a claim takes up to 2 ms, in which a PCIe 5 link and 16 cores count about
// this much. A first lease lasts about that long, and the least is a tenth of a millisecond's work.
inline constexpr std::uint64_t shared_lookahead_bytes = 256 << 20;
inline constexpr std::uint64_t shared_least_bytes = 8 << 20;
inline constexpr std::uint64_t shared_first_gpu_bytes = 96 << 20;
inline constexpr std::uint64_t shared_first_thread_bytes = 8 << 20;

// The cores' pace varies, and their claims are free unless the GPU has claimed in between. So they
// commit themselves to little, or to a 32nd of a larger input, and the GPU can take over the rest.
inline constexpr std::uint64_t shared_thread_lease_bytes = 48 << 20;

// On the host worklist a claim takes a poll and a launch, some 50 us.
inline constexpr std::uint64_t host_lookahead_bytes = 4 << 20;
inline constexpr std::uint64_t host_least_bytes = 256 << 10;

[[nodiscard]] inline support::LeaseTerms cpu_lease_terms(const Job& job) {
  return {.first = job.chunks_in(shared_first_thread_bytes * job.plan.counters),
          .lookahead = job.chunks_in(shared_lookahead_bytes),
          .least = job.chunks_in(shared_least_bytes),
          .most = job.chunks_in(
              std::max(shared_thread_lease_bytes, job.samples * job.sample_bytes / 32)),
          .finishes = true};
}

[[nodiscard]] inline support::LeaseTerms gpu_lease_terms(const Job& job) {
  const bool shared = job.plan.sides_lease();
  const bool no_threads = job.plan.parts || job.plan.counters == 0;
  return {.first = job.chunks_in(shared ? shared_first_gpu_bytes : host_lookahead_bytes),
          .lookahead = job.chunks_in(shared ? shared_lookahead_bytes : host_lookahead_bytes),
          .least = job.chunks_in(shared ? shared_least_bytes : host_least_bytes),
          .finishes = no_threads,
          .alone = no_threads && job.plan.gpus == 1,
          .cautious = !shared};
}

}  // namespace cohist::engine
