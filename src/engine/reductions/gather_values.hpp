// Copying the values of some cells side by side, so that they can be selected from as rows.
#pragma once

#include <optional>
#include <vector>

#include "kernels/cpu/gatherer.hpp"
#include "src/engine/reductions/counting_resources.hpp"
#include "src/engine/run/reduction.hpp"

namespace cohist::engine {

/// The totals are one word, which counts the values that found a place.
class ValueGathering final : public Reduction {
 public:
  /// Completes the input's layout. The stage's keys and `filled` are not needed.
  ValueGathering(const kernels::ValueStage& stage, Input& input, std::span<const Axis> axes,
                 CountingResources& resources)
      : records_(std::get<kernels::RecordLayout>(input.arrays)), resources_(resources) {
    resources.set_binners(input, axes);
    records_.values = {records_.values.keys, stage.brackets, stage.first_bracket, stage.runs};
  }

  [[nodiscard]] TotalsShape totals_shape() const override { return {.cpu_words = 1}; }
  [[nodiscard]] Autotuner::Work work() const override {
    return {records_.record_bytes(), records_.operand_count(),
            static_cast<std::size_t>(kernels::Summing::buckets), 2};
  }
  [[nodiscard]] GpuKernel gpu_kernel() const override {
    return CountRecords{resources_.binnings.first(records_.axis_count)};
  }

  void prepare_threads(const Plan& plan, std::uint64_t* totals) override {
    resources_.gatherers.reserve(plan.cpu_workers);
    filled_.assign(records_.values.runs.count, 0);
    records_.values.runs.filled = filled_.data();
    totals_.emplace(totals);
  }
  void start(unsigned thread) override {
    resources_.gatherers[thread].start(records_, resources_.instruction_set, *totals_);
  }
  void reduce(unsigned thread, support::Range piece, support::Range /*claim*/) override {
    resources_.gatherers[thread].gather(piece);
  }
  void finish(unsigned thread) override { resources_.gatherers[thread].finish(); }

  void deliver(const Job& job, const std::uint64_t* totals, const Report& report) override {
    check_all_counted(job, report.samples(Processor::cpu) + report.samples(Processor::gpu));
    const kernels::Runs& runs = records_.values.runs;
    if (totals[0] != runs.starts[runs.count])
      throw Error("the values changed between two passes over them");
  }

 private:
  kernels::RecordLayout& records_;
  CountingResources& resources_;
  std::vector<kernels::Cell> filled_;
  std::optional<kernels::cpu::Totals> totals_;
};

}  // namespace cohist::engine
