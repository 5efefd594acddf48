// Counting or summing records: several axes, weights, masks, strides and batches.
#pragma once

#include <bit>
#include <optional>

#include "src/core/slots.hpp"
#include "src/engine/reductions/counting_resources.hpp"
#include "src/engine/run/reduction.hpp"

namespace cohist::engine {

/// The totals have a cell for each slot of the histogram.
class RecordCounting final : public Reduction {
 public:
  /// Gives the input's records their binners.
  RecordCounting(std::span<const Axis> axes, const core::Slots& slots, Input& input,
                 CountingResources& resources)
      : records_(std::get<kernels::RecordLayout>(input.arrays)),
        resources_(resources),
        slots_(slots) {
    resources.set_binners(input, axes);
  }

  [[nodiscard]] TotalsShape totals_shape() const override {
    return {
        .cpu_words = records_.words(), .summing = records_.summing, .segments = records_.segments};
  }
  [[nodiscard]] Autotuner::Work work() const override {
    return {records_.axes.front().binner.index(),
            records_.operand_count(),
            static_cast<std::size_t>(records_.summing),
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

  /// A batch's histogram may be as large as its input, so a second copy would double the time.
  [[nodiscard]] std::uint64_t* totals_in_place(const Plan& plan) override {
    const bool can = counts() && slots_.are_zero && plan.worklist == Worklist::host;
    return can ? slots_.as<std::uint64_t>().data() : nullptr;
  }

  [[nodiscard]] DeviceBins result_on_device() const override {
    if (!slots_.are_on_device) return {};
    return {static_cast<std::uint64_t*>(slots_.data), records_.row_bins};
  }

  bool reduce_directly() override {
    const kernels::cpu::SlotsToAddTo target{static_cast<std::uint64_t*>(slots_.data),
                                            slots_.has_squares ? slots_.count() : 0,
                                            slots_.integer_type()};
    resources_.record_counters.reserve(1);
    return resources_.record_counters[0].count_few(records_, resources_.instruction_set, target);
  }

  void deliver(const Job& job, const std::uint64_t* totals, const Report& report) override {
    check_all_counted(job, report.samples(Processor::cpu) + report.samples(Processor::gpu));
    if (slots_.are_on_device) return;
    if (counts() && records_.mask_count == 0 && records_.words() <= max_checked_words) {
      std::uint64_t counted = 0;
      for_each_slot([&](std::size_t slot) { counted += totals[slot]; });
      check_all_counted(job, counted);
    }
    if (records_.summing == kernels::Summing::reals) return add_reals(totals);
    if (!counts()) return add_integers(totals);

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

  [[nodiscard]] bool counts() const { return records_.summing == kernels::Summing::counts; }

  /// Calls visit(slot) for all but each row's last slot, where masked records go.
  template <class Visit>
  void for_each_slot(const Visit& visit) const {
    const std::size_t row_slots = slots_.row_slots;
    for (std::size_t first = 0, end = slots_.count(); first < end; first += row_slots) {
      for (std::size_t slot = first; slot < first + row_slots - 1; ++slot) visit(slot);
    }
  }

  void add_integers(const std::uint64_t* totals) const {
    const auto added = [totals](std::size_t slot) {
      return kernels::load_sum<kernels::IntegerSum>(totals + slot * kernels::sum_words);
    };
    if (slots_.carries == nullptr) {
      for_each_slot([&](std::size_t slot) {
        if (slots_.carry_of(slot, added(slot)) != 0) core::refuse_overflow(slots_.weights);
      });
    }
    for_each_slot([&](std::size_t slot) { slots_.add_integer(slot, added(slot)); });
  }

  void add_reals(const std::uint64_t* totals) const {
    const std::span sums = slots_.as<double>();
    for_each_slot([&](std::size_t slot) {
      const auto added = kernels::load_sum<kernels::RealSum>(totals + slot * kernels::sum_words);
      sums[slot] += added.sum;
      if (slots_.has_squares) sums[slots_.count() + slot] += added.squares;
    });
  }

  const kernels::RecordLayout& records_;
  CountingResources& resources_;
  core::Slots slots_;
  std::optional<kernels::cpu::Totals> totals_;
  kernels::cpu::CounterSetup setup_;
  unsigned threads_ = 0;
};

}  // namespace cohist::engine
