// Finding the keys that occur among some values.
#pragma once

#include <vector>

#include "kernels/cpu/key_collector.hpp"
#include "src/engine/reductions/counting_resources.hpp"
#include "src/engine/run/reduction.hpp"

namespace cohist::engine {

/// The totals are a KeySet, which only one side can fill.
class KeyCollection final : public Reduction {
 public:
  KeyCollection(kernels::KeySet set, Input& input, CountingResources& resources)
      : records_(std::get<kernels::RecordLayout>(input.arrays)), resources_(resources) {
    records_.values.distinct = set;
  }

  [[nodiscard]] TotalsShape totals_shape() const override {
    return {.cpu_words = records_.values.distinct.words(), .summing = kernels::Summing::maxima};
  }
  [[nodiscard]] Autotuner::Work work() const override {
    return {records_.record_bytes(), records_.operand_count(),
            static_cast<std::size_t>(kernels::Summing::maxima), 1};
  }
  [[nodiscard]] GpuKernel gpu_kernel() const override { return CountRecords{}; }

  void prepare_threads(const Plan& plan, std::uint64_t* totals) override {
    resources_.key_collectors.reserve(plan.cpu_workers);
    totals_ = totals;
  }
  void start(unsigned thread) override {
    resources_.key_collectors[thread].start(records_, resources_.instruction_set, totals_);
  }
  void reduce(unsigned thread, support::Range piece, support::Range /*claim*/) override {
    resources_.key_collectors[thread].collect(piece);
  }
  void finish(unsigned /*thread*/) override {}

  void deliver(const Job& job, const std::uint64_t* totals, const Report& report) override {
    check_all_counted(job, report.samples(Processor::cpu) + report.samples(Processor::gpu));
    const kernels::Cell size = records_.values.distinct.size;
    if (totals[size + 1] > size / 2) return;
    std::vector<std::uint64_t>& found = keys.emplace(totals[size + 1] + 1);
    std::size_t count = totals[size];
    for (const std::uint64_t key : std::span(totals, size)) {
      found[count] = key;
      count += key != 0 ? 1U : 0U;
    }
    found.resize(count);
  }

  std::optional<std::vector<std::uint64_t>> keys;  ///< in no order, unless the set got full

 private:
  kernels::RecordLayout& records_;
  CountingResources& resources_;
  std::uint64_t* totals_ = nullptr;
};

}  // namespace cohist::engine
