// Selecting some ranks from each of many short rows.
#pragma once

#include <bit>
#include <functional>

#include "src/engine/reductions/counting_resources.hpp"
#include "src/engine/run/reduction.hpp"

namespace cohist::engine {

/// Is given the totals that RowRanks describes, which last only until it returns.
using TakeRows = std::function<void(const std::uint64_t* totals)>;

/// A row belongs to the worker that claims its first record, and only that one writes its totals.
class RowSelection final : public Reduction {
 public:
  RowSelection(const kernels::RecordLayout& records, const kernels::RowRanks& ranks,
               const TakeRows& take, CountingResources& resources)
      : records_(records), ranks_(ranks), take_(take), resources_(resources) {}

  [[nodiscard]] TotalsShape totals_shape() const override {
    return {.cpu_words = static_cast<kernels::Cell>(records_.segments * ranks_.row_words()),
            .segments = records_.segments};
  }
  [[nodiscard]] Autotuner::Work work() const override {
    return {records_.record_bytes(),
            0,
            static_cast<std::size_t>(kernels::Summing::buckets),
            0,
            0,
            static_cast<std::size_t>(std::bit_width(records_.segments))};
  }
  [[nodiscard]] GpuKernel gpu_kernel() const override { return SelectRows{&ranks_}; }

  void prepare_threads(const Plan& plan, std::uint64_t* totals) override {
    resources_.row_selectors.reserve(plan.cpu_workers);
    totals_ = totals;
  }
  void start(unsigned thread) override {
    resources_.row_selectors[thread].start(records_, ranks_, resources_.instruction_set, totals_);
  }
  void reduce(unsigned thread, support::Range piece, support::Range /*claim*/) override {
    resources_.row_selectors[thread].select_rows(piece);
  }
  void finish(unsigned /*thread*/) override {}

  void deliver(const Job& job, const std::uint64_t* totals, const Report& report) override {
    check_all_counted(job, report.samples(Processor::cpu) + report.samples(Processor::gpu));
    take_(totals);
  }

 private:
  const kernels::RecordLayout& records_;
  const kernels::RowRanks& ranks_;
  const TakeRows& take_;
  CountingResources& resources_;
  std::uint64_t* totals_ = nullptr;
};

}  // namespace cohist::engine
