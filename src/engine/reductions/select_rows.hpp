// The quantiles of each of many rows.
#pragma once

#include <bit>

#include "src/engine/reductions/counting_resources.hpp"
#include "src/engine/run/reduction.hpp"
#include "src/engine/tuning.hpp"

namespace cohist::engine {

/// Only the worker that has a row writes its results.
class RowSelection final : public Reduction {
 public:
  /// `result` is zeroed memory for the totals that RowQuantiles describes.
  RowSelection(const kernels::RecordLayout& records, const kernels::RowQuantiles& wanted,
               std::uint64_t* result, CountingResources& resources)
      : records_(records), wanted_(wanted), result_(result), resources_(resources) {}

  [[nodiscard]] TotalsShape totals_shape() const override {
    return {.cpu_words = wanted_.result_words + kernels::row_tallies, .segments = wanted_.rows};
  }
  [[nodiscard]] Autotuner::Work work() const override {
    return {records_.record_bytes(),
            records_.weighs_values ? 1U : 0U,
            static_cast<std::size_t>(kernels::Summing::buckets),
            static_cast<std::size_t>(std::bit_width(wanted_.count)),
            0,
            static_cast<std::size_t>(std::bit_width(wanted_.rows))};
  }
  [[nodiscard]] GpuKernel gpu_kernel() const override { return SelectRows{&wanted_}; }
  [[nodiscard]] std::uint64_t* totals_in_place(const Plan& /*plan*/) override { return result_; }

  void prepare_threads(const Plan& plan, std::uint64_t* /*totals*/) override {
    resources_.row_selectors.reserve(plan.cpu_workers);
  }
  void start(unsigned thread) override {
    resources_.row_selectors[thread].start(records_, wanted_, resources_.instruction_set, result_);
  }
  void reduce(unsigned thread, support::Range piece, support::Range /*claim*/) override {
    resources_.row_selectors[thread].select_rows(piece);
  }
  void finish(unsigned thread) override { resources_.row_selectors[thread].finish(); }

  bool reduce_directly() override {
    if (records_.records() > tuning::few_samples) return false;
    resources_.row_selectors.reserve(1);
    start(0);
    reduce(0, {0, records_.records()}, {});
    finish(0);
    return true;
  }

  void deliver(const Job& job, const std::uint64_t* totals, const Report& report) override {
    check_all_counted(job, report.samples(Processor::cpu) + report.samples(Processor::gpu));
    if (totals != result_) std::copy_n(totals, job.totals.words(), result_);
  }

 private:
  const kernels::RecordLayout& records_;
  const kernels::RowQuantiles& wanted_;
  std::uint64_t* result_;
  CountingResources& resources_;
};

}  // namespace cohist::engine
