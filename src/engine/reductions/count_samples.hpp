// Counting contiguous samples on one axis.
#pragma once

#include <numeric>
#include <optional>

#include "src/core/slots.hpp"
#include "src/engine/reductions/counting_resources.hpp"
#include "src/engine/run/reduction.hpp"

namespace cohist::engine {

/// The totals are counts by a binner's cells, which are folded into the histogram's slots last.
class SampleCounting final : public Reduction {
 public:
  SampleCounting(const Axis& axis, const core::Slots& slots, const Input& input,
                 const Settings& settings, CountingResources& resources)
      : samples_(std::get<Samples>(input.arrays)), resources_(resources), slots_(slots) {
    const SampleType type = samples_.type;
    const std::uint64_t border = settings.divides_bins ? settings.cpu_part(axis.bins()) : 0;
    BinningCache& cache = resources.binnings;
    if (border > 0 && border < axis.bins()) {
      cpu_ = cache.get(0, {axis, type, {0, border}, true}).get();
      gpu_ = cache.get(1, {axis, type, {border, axis.bins()}, true}).get();
    } else {
      cpu_ = gpu_ = cache
                        .get(0, {axis,
                                 type,
                                 {0, axis.bins()},
                                 settings.kernel != Kernel::tuned,
                                 binning_method(input, 0)})
                        .get();
    }
  }

  [[nodiscard]] TotalsShape totals_shape() const override {
    return {.cpu_words = cpu_->cells,
            .first_gpu_word = gpu_ != cpu_ ? cpu_->cells : 0,
            .gpu_words = gpu_->cells,
            .bins = cpu_->request.axis.bins()};
  }
  [[nodiscard]] Autotuner::Work work() const override { return {cpu_->binner.index()}; }
  [[nodiscard]] GpuKernel gpu_kernel() const override {
    return CountSamples{resources_.binnings.first(gpu_ != cpu_ ? 2 : 1).back()};
  }

  [[nodiscard]] std::uint64_t* totals_in_place(const Plan& plan) override {
    const bool can = slots_.are_zero && plan.worklist == Worklist::host && gpu_ == cpu_ &&
                     cpu_->slot_of_cell.empty() && cpu_->cells <= slots_.count();
    return can ? slots_.as<std::uint64_t>().data() : nullptr;
  }

  void prepare_threads(const Plan& plan, std::uint64_t* totals) override {
    resources_.sample_counters.reserve(plan.cpu_workers);
    setup_ = {cpu_->counting_of(samples_), resources_.instruction_set, plan.private_tables,
              &totals_.emplace(totals)};
  }
  void start(unsigned thread) override { resources_.sample_counters[thread].start(setup_, thread); }
  void reduce(unsigned thread, support::Range piece, support::Range /*claim*/) override {
    resources_.sample_counters[thread].count(data() + piece.begin * setup_.counting.sample_bytes,
                                             piece.size());
  }
  void finish(unsigned thread) override { resources_.sample_counters[thread].finish(); }

  void deliver(const Job& job, const std::uint64_t* totals, const Report& /*report*/) override {
    const std::uint64_t* const of_gpu = totals + job.totals.first_gpu_word;
    check_all_counted(job, std::reduce(totals, totals + cpu_->cells));
    if (gpu_ != cpu_) check_all_counted(job, std::reduce(of_gpu, of_gpu + gpu_->cells));
    if (totals == slots_.data) return;
    cpu_->fold(totals, slots_.as<std::uint64_t>());
    if (gpu_ != cpu_) gpu_->fold(of_gpu, slots_.as<std::uint64_t>());
  }

  bool reduce_directly() override {
    kernels::cpu::count_few(cpu_->counting_of(samples_), resources_.instruction_set, data(),
                            samples_.count, cpu_->slot_of_cell, slots_.as<std::uint64_t>().data());
    return true;
  }

 private:
  [[nodiscard]] const std::byte* data() const {
    return static_cast<const std::byte*>(samples_.data);
  }

  const Samples& samples_;
  CountingResources& resources_;
  core::Slots slots_;
  const Binning* cpu_ = nullptr;
  const Binning* gpu_ = nullptr;  // the same, unless the sides divide the bins
  std::optional<kernels::cpu::Totals> totals_;
  kernels::cpu::CounterSetup setup_;
};

}  // namespace cohist::engine
