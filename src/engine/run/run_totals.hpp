#pragma once

#include <cstdint>
#include <span>

#include "src/engine/run/run.hpp"
#include "support/pages.hpp"

namespace cohist::engine {

/// The totals of one run, on their way from the workers to the reduction's result.
///
/// On the shared worklist both sides add theirs to one histogram in managed memory. They take
/// turns, the GPU first, and so need no atomics, each of which would have to take its page from the
/// other side with a fault of 25 to 80 us.
class RunTotals {
 public:
  RunTotals(const Job& job, Reduction& reduction, CpuResources& resources)
      : job_(job), reduction_(reduction), resources_(resources) {}
  ~RunTotals();
  RunTotals(const RunTotals&) = delete;
  RunTotals& operator=(const RunTotals&) = delete;

  /// Where threads add up. It is zeroed on the first call.
  [[nodiscard]] std::uint64_t* on_host();

  /// For the shared worklist, before any launch.
  void share_with(Gpu& gpu);

  /// Call once all that GPU's counting is queued. The first call queues its addition.
  void publish();

  /// Waits for that, and adds the CPU's totals.
  void add_up(const Poll& poll);

  /// Waits for the GPUs on the host worklist, and takes their totals in.
  void collect(std::span<Gpu* const> gpus, const Poll& poll);

  void deliver(const Report& report);

 private:
  const Job& job_;
  Reduction& reduction_;
  CpuResources& resources_;
  support::Pages passing_;
  std::uint64_t* in_place_ = nullptr;  // the result's own memory, until it is delivered
  std::uint64_t* on_host_ = nullptr;
  const std::uint64_t* complete_ = nullptr;
  Gpu* sharer_ = nullptr;
  std::uint64_t* shared_ = nullptr;
  bool is_published_ = false;
};

}  // namespace cohist::engine
