#include "support/worklist/sides.hpp"

#include <algorithm>

namespace cohist::support {

void Sides::lay_out(const Division& division) {
  const bool one_list = !division.parts;
  cpu = {.terms = division.cpu_terms,
         .own = &cpu_progress_,
         .other = &gpu_progress_,
         .patience = ~std::uint64_t{0},  // a thread's claim always returns
         .policy = division.policy,
         .workers = division.cpu_workers,
         .other_workers = one_list ? division.gpu_workers : 0};
  gpu = {.terms = division.gpu_terms,
         .own = &gpu_progress_,
         .other = &cpu_progress_,
         .policy = division.policy,
         .workers = division.gpu_workers,
         .other_workers = one_list ? division.cpu_workers : 0};

  Counters counters{one_list ? gpu_counter_ : cpu_counter_, gpu_counter_};
  if (division.pages != nullptr) share(division, counters);
  const Range all{0, division.items};
  const Parts parts = division.parts.value_or(Parts{all, all});
  cpu.list = {counters.cpu, parts.cpu, division.chunk_items};
  gpu.list = {counters.gpu, parts.gpu, division.chunk_items};
}

/// Replaces the counters that blocks claim from with managed ones.
void Sides::share(const Division& division, Counters& counters) {
  const SharedPages& pages = *division.pages;
  cpu.own = gpu.other = &pages.control().cpu_progress;
  gpu.own = cpu.other = &pages.control().gpu_progress;
  if (gpu.other_workers == 0) {
    counters.gpu = pages.gpu_counter();
  } else if (!division.policy.is_adaptive() &&
             policy_names[static_cast<std::size_t>(division.policy.id())] == "fixed") {
    counters.cpu = counters.gpu = pages.stationary_counter();  // as in Chai, as a baseline
  } else {
    counters = {pages.moving_counter(false), pages.moving_counter(true)};
  }
  if (gpu.other_workers == 0 || !division.policy.is_adaptive()) return;

  // Each side has its first lease before the launch, so that neither begins by waiting for a claim.
  // The CPU's half is rounded up, which spares a run of one chunk its page fault.
  const std::uint64_t chunks = divide_up(division.items, division.chunk_items);
  const std::uint64_t border = std::min(cpu.terms.first, divide_up<std::uint64_t>(chunks, 2));
  cpu.first_lease = {0, border};
  gpu.first_lease = {border, border + std::min(gpu.terms.first, chunks / 3)};
  pages.control().location.counts_before[0] = gpu.first_lease.end;
}

}  // namespace cohist::support
