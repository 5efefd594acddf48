#pragma once

#include <cstdint>
#include <span>

#include "src/engine/run/reduction.hpp"
#include "src/engine/run/shared_histogram.hpp"
#include "support/pages.hpp"

namespace cohist::engine {

/// The totals of one run, on their way from the workers to the reduction's result.
class RunTotals {
 public:
  /// `kept` is memory that lasts from run to run.
  RunTotals(const Job& job, Reduction& reduction, support::Pages& kept)
      : job_(job), reduction_(reduction), kept_(kept) {}
  ~RunTotals();
  RunTotals(const RunTotals&) = delete;
  RunTotals& operator=(const RunTotals&) = delete;

  /// Where threads add up. It is zeroed on the first call.
  [[nodiscard]] std::uint64_t* on_host();

  /// Waits for the GPU on the shared worklist, where both sides add their totals to one histogram.
  void add_up_in(SharedHistogram& shared, const Poll& poll);

  /// Waits for the GPUs on the host worklist, and takes their totals in.
  void collect(std::span<Gpu* const> gpus, const Poll& poll);

  void deliver(const Report& report);

 private:
  const Job& job_;
  Reduction& reduction_;
  support::Pages& kept_;
  support::Pages passing_;
  std::uint64_t* in_place_ = nullptr;  // the result's own memory, until it is delivered
  std::uint64_t* on_host_ = nullptr;
  const std::uint64_t* complete_ = nullptr;
};

}  // namespace cohist::engine
