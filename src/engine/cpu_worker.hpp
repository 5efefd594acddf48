#pragma once

#include <atomic>
#include <functional>

#include "kernels/cpu/counter.hpp"
#include "src/engine/job.hpp"
#include "src/engine/platform.hpp"

namespace cohist::engine {

/// What the threads of one run share.
struct Crew {
  const Job& job;
  kernels::cpu::CounterSetup counter_setup;
  support::Side cpu{};
  support::Side gpu{};                     ///< with the same list, unless the split is static
  std::atomic<Gpu*> staging_to = nullptr;  ///< set once the GPU is prepared for staged input
  support::LeaseBook cpu_leases{};         ///< used on the shared worklist
};

/// One thread's part in a run: counting, copying pageable input into pinned slots for the GPU, or
/// at each turn whichever of the two this thread does faster.
class CpuWorker {
 public:
  /// `go_on` is called between pieces of work and while waiting.
  CpuWorker(Crew& crew, unsigned index, std::function<bool()> go_on);

  void count_all(kernels::cpu::Counter& counter);
  void stage_all(unsigned lane);
  void count_or_stage_all(kernels::cpu::Counter& counter, unsigned lane);

  Account counted;
  Account staged;

 private:
  // These return the samples that they claimed: 0 when there is no more to do.
  std::uint64_t count_next(kernels::cpu::Counter& counter, std::uint64_t most_bytes);
  std::uint64_t stage_next(Gpu& gpu, unsigned lane);

  [[nodiscard]] bool wait_for_slot(Gpu& gpu, unsigned lane) const;

  Crew& crew_;
  const Job& job_;
  unsigned index_;
  std::function<bool()> go_on_;
  support::GuidedClaimer claimer_;
  std::uint32_t lease_cursor_ = 0;
};

}  // namespace cohist::engine
