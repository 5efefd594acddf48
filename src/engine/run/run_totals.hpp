#pragma once

#include <cstdint>
#include <span>

#include "src/core/slots.hpp"
#include "src/engine/job.hpp"
#include "src/engine/run/shared_histogram.hpp"
#include "support/pages.hpp"

namespace cohist::engine {

/// The counts or sums of one run, by cell, on their strategy from the workers to the caller's
/// histogram.
class RunTotals {
 public:
  /// `kept` is memory that lasts from run to run.
  RunTotals(const Job& job, const core::Slots& histogram, support::Pages& kept)
      : job_(job), histogram_(histogram), kept_(kept) {}
  ~RunTotals();
  RunTotals(const RunTotals&) = delete;
  RunTotals& operator=(const RunTotals&) = delete;

  /// Where threads add up. It is zeroed on the first call.
  [[nodiscard]] std::uint64_t* on_host();

  /// Waits for the GPU on the shared worklist, where both sides add their totals to one histogram.
  void add_up_in(SharedHistogram& pages, const Poll& poll);

  /// Waits for the GPUs on the host worklist, and takes their counts in.
  void collect(std::span<Gpu* const> gpus, const Poll& poll);

  /// Cheap, and it turns a lost or doubled chunk into an error in place of a wrong count. Also
  /// throws Overflow.
  void check(const Report& report) const;

  void add_to_histogram() noexcept;

 private:
  void check_samples(std::uint64_t counted) const;
  void check_records(const Report& report) const;

  const Job& job_;
  const core::Slots& histogram_;
  support::Pages& kept_;
  support::Pages passing_;
  bool fills_histogram_ = false;  // threads count straight into it
  std::uint64_t* on_host_ = nullptr;
  const std::uint64_t* counts_ = nullptr;
};

}  // namespace cohist::engine
