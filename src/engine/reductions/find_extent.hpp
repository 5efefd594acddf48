// Finding the least and the greatest finite sample of a column.
#pragma once

#include <mutex>
#include <vector>

#include "kernels/cpu/extent.hpp"
#include "kernels/cpu/totals.hpp"
#include "src/core/sample_values.hpp"
#include "src/engine/run/reduction.hpp"

namespace cohist::engine {

/// The totals are the two words of a KeyExtent.
class ExtentFinding final : public Reduction {
 public:
  ExtentFinding(const Input& input, unsigned column, kernels::cpu::InstructionSet instruction_set)
      : input_(input), column_(column), instruction_set_(instruction_set) {
    const auto* const samples = std::get_if<Samples>(&input.arrays);
    result.type = input.type_of(column);
    const bool swap_bytes = samples != nullptr ? samples->byte_order != std::endian::native
                                               : records().operands[column].swap_bytes;
    scan_ = core::with_bits_of(result.type, [&]<class Bits>(Bits) -> kernels::AnyKeyScan {
      kernels::Keys<Bits> finite = core::keys_of<Bits>(result.type);
      if (core::is_floating(result.type)) {
        ++finite.lowest;
        --finite.highest;
      }
      return kernels::KeyScan<Bits>{finite, swap_bytes};
    });
  }

  [[nodiscard]] TotalsShape totals_shape() const override {
    return {.cpu_words = 2, .summing = kernels::Summing::maxima};
  }
  [[nodiscard]] Autotuner::Work work() const override {
    return {scan_.index(), input_.arrays.index(),
            static_cast<std::size_t>(kernels::Summing::maxima)};
  }
  [[nodiscard]] GpuKernel gpu_kernel() const override { return FindExtent{scan_, column_}; }

  void prepare_threads(const Plan& plan, std::uint64_t* totals) override {
    by_thread_.assign(plan.cpu_workers, {});
    totals_ = totals;
  }
  void start(unsigned /*thread*/) override {}
  void reduce(unsigned thread, support::Range piece, support::Range /*claim*/) override {
    by_thread_[thread].include(scan(piece));
  }
  void finish(unsigned thread) override {
    const std::lock_guard lock(totals_lock_);
    kernels::cpu::add_words(kernels::Summing::maxima, by_thread_[thread].words(), totals_);
  }

  void deliver(const Job& job, const std::uint64_t* totals, const Report& report) override {
    check_all_counted(job, report.samples(Processor::cpu) + report.samples(Processor::gpu));
    set_result(kernels::KeyExtent::of_words(totals));
  }

  bool reduce_directly() override {
    set_result(scan({0, input_.samples}));
    return true;
  }

  Extent result;

 private:
  [[nodiscard]] const kernels::RecordLayout& records() const {
    return std::get<kernels::RecordLayout>(input_.arrays);
  }

  [[nodiscard]] kernels::KeyExtent scan(support::Range range) const {
    const auto* const samples = std::get_if<Samples>(&input_.arrays);
    if (samples == nullptr)
      return kernels::cpu::find_extent(scan_, instruction_set_, records(), column_, range);
    const auto* const first =
        static_cast<const std::byte*>(samples->data) + range.begin * size_of(result.type);
    return kernels::cpu::find_extent(scan_, instruction_set_, first, range.size());
  }

  void set_result(const kernels::KeyExtent& keys) {
    if (keys.min > keys.max) return;
    core::with_bits_of(result.type, [&]<class Bits>(Bits) {
      const kernels::Keys<Bits> order = core::keys_of<Bits>(result.type);
      result.min = core::value_of(result.type, order.bits(static_cast<Bits>(keys.min)));
      result.max = core::value_of(result.type, order.bits(static_cast<Bits>(keys.max)));
    });
  }

  const Input& input_;
  unsigned column_;
  kernels::cpu::InstructionSet instruction_set_;
  kernels::AnyKeyScan scan_;
  std::vector<kernels::KeyExtent> by_thread_;
  support::SpinLock totals_lock_;
  std::uint64_t* totals_ = nullptr;
};

}  // namespace cohist::engine
