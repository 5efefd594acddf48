// Counting records: several axes, masks, strides and batches.
#pragma once

#include <bit>
#include <optional>

#include "src/core/slots.hpp"
#include "src/engine/reductions/counting_resources.hpp"
#include "src/engine/run/reduction.hpp"

namespace cohist::engine {

/// What counting and summing have in common: a RecordCounter for each thread.
class RecordReduction : public Reduction {
 public:
  /// Gives the input's records their binners.
  RecordReduction(std::span<const Axis> axes, Input& input, CountingResources& resources)
      : records_(std::get<kernels::RecordLayout>(input.arrays)), resources_(resources) {
    resources.set_binners(input, axes);
  }

  [[nodiscard]] TotalsShape totals_shape() const override {
    return {
        .cpu_words = records_.words(), .summing = records_.summing, .segments = records_.segments};
  }
  [[nodiscard]] Autotuner::Work work() const override {
    return {records_.axes.front().binner.index(),
            records_.operand_count(),
            static_cast<std::size_t>(records_.summing) + 8 * std::size_t{records_.window.planes},
            static_cast<std::size_t>(std::bit_width(records_.segments)),
            records_.mixes_rows ? 1U : 0U,
            records_.operands.front().dense ? 1U : 0U};
  }
  [[nodiscard]] GpuKernel gpu_kernel() const override {
    return CountRecords{resources_.binnings.first(records_.axis_count)};
  }

  void prepare_threads(const Plan& plan, std::uint64_t* totals) override {
    resources_.record_counters.reserve(threads_ = plan.cpu_workers);
    setup_ = {{}, resources_.instruction_set, plan.private_tables, &totals_.emplace(totals)};
  }
  void start(unsigned thread) override {
    resources_.record_counters[thread].start(records_, setup_, thread, threads_);
  }
  void reduce(unsigned thread, support::Range piece, support::Range claim) override {
    resources_.record_counters[thread].count(piece, claim);
  }
  void finish(unsigned thread) override { resources_.record_counters[thread].finish(); }

 protected:
  const kernels::RecordLayout& records_;
  CountingResources& resources_;

 private:
  std::optional<kernels::cpu::Totals> totals_;
  kernels::cpu::CounterSetup setup_;
  unsigned threads_ = 0;
};

/// The totals have a cell for each slot of the histogram.
class RecordCounting final : public RecordReduction {
 public:
  RecordCounting(std::span<const Axis> axes, const core::Slots& slots, Input& input,
                 CountingResources& resources)
      : RecordReduction(axes, input, resources), slots_(slots) {}

  /// A batch's histogram may be as large as its input, so a second copy would double the time.
  [[nodiscard]] std::uint64_t* totals_in_place(const Plan& plan) override {
    const bool can = slots_.are_zero && plan.worklist == Worklist::host;
    return can ? slots_.as<std::uint64_t>().data() : nullptr;
  }

  [[nodiscard]] DeviceBins result_on_device() const override {
    if (!slots_.are_on_device) return {};
    return {static_cast<std::uint64_t*>(slots_.data), records_.row_bins};
  }

  bool reduce_directly() override {
    resources_.record_counters.reserve(1);
    resources_.record_counters[0].add_few(records_, resources_.instruction_set,
                                          slots_.as<std::uint64_t>().data());
    return true;
  }

  void deliver(const Job& job, const std::uint64_t* totals, const Report& report) override {
    check_all_counted(job, report.samples(Processor::cpu) + report.samples(Processor::gpu));
    if (slots_.are_on_device) return;
    if (records_.mask_count == 0 && records_.words() <= max_checked_words) {
      std::uint64_t counted = 0;
      for_each_slot([&](std::size_t slot) { counted += totals[slot]; });
      check_all_counted(job, counted);
    }
    const std::span slots = slots_.as<std::uint64_t>();
    if (totals != slots.data()) {
      for_each_slot([&](std::size_t slot) { slots[slot] += totals[slot]; });
    } else if (records_.mask_count > 0 || job.plan.gpus > 0) {
      for (std::size_t row = 1; row <= slots_.rows; ++row) slots[row * slots_.row_slots - 1] = 0;
    }
  }

 private:
  // One thread's pass over more words would slow a batch down.
  static constexpr kernels::Cell max_checked_words = 1 << 19;

  /// Calls visit(slot) for all but each row's last slot, where masked records go.
  template <class Visit>
  void for_each_slot(const Visit& visit) const {
    const std::size_t row_slots = slots_.row_slots;
    for (std::size_t first = 0, end = slots_.count(); first < end; first += row_slots) {
      for (std::size_t slot = first; slot < first + row_slots - 1; ++slot) visit(slot);
    }
  }

  core::Slots slots_;
};

}  // namespace cohist::engine
