// Adding values to buckets: one pass of a quantile.
#pragma once

#include <bit>
#include <optional>
#include <span>

#include "src/engine/reductions/counting_resources.hpp"
#include "src/engine/run/reduction.hpp"

namespace cohist::engine {

/// What a pass adds to, and what it needs beside the input.
struct SiftPass {
  std::span<std::uint64_t> result;
  std::uint64_t additions = 0;  ///< about how many of the values will be added

  /// For records. Its keys are not needed.
  kernels::ValueStage stage{};

  /// For contiguous samples.
  const kernels::FewBrackets* few = nullptr;
};

/// The totals are the result's own cells.
class ValueSifting final : public Reduction {
 public:
  /// Completes the input's layout.
  ValueSifting(const SiftPass& pass, Input& input, std::span<const Axis> axes,
               CountingResources& resources)
      : pass_(pass), input_(input), resources_(resources) {
    auto* const records = std::get_if<kernels::RecordLayout>(&input.arrays);
    if (records == nullptr) return;
    resources.set_binners(input, axes);
    records->values = {records->values.keys, pass.stage.brackets, pass.stage.first_bracket};
    records_ = records;
  }

  [[nodiscard]] TotalsShape totals_shape() const override {
    return {.cpu_words = static_cast<kernels::Cell>(pass_.result.size()),
            .summing = kernels::Summing::buckets};
  }
  [[nodiscard]] Autotuner::Work work() const override {
    const std::uint64_t rarity = input_.samples / std::max<std::uint64_t>(pass_.additions, 1);
    return {input_.sample_bytes, records_ != nullptr ? records_->operand_count() : 0,
            static_cast<std::size_t>(kernels::Summing::buckets), rarity > 4 ? 1U : 0U,
            rarity > 256 ? 1U : 0U};
  }
  [[nodiscard]] GpuKernel gpu_kernel() const override {
    if (records_ == nullptr) return SiftSamples{pass_.few};
    return CountRecords{resources_.binnings.first(records_->axis_count)};
  }

  void prepare_threads(const Plan& plan, std::uint64_t* totals) override {
    using Route = kernels::cpu::Sifter::Route;
    resources_.sifters.reserve(plan.cpu_workers);
    const std::size_t words = pass_.result.size();
    const bool table_pays =
        words <= max_table_words && 8 * (pass_.additions / plan.cpu_workers) >= words;
    const auto shared_route = table_pays ? Route::table : Route::cache;
    setup_ = {records_,
              words,
              plan.cpu_workers == 1 ? Route::totals : shared_route,
              resources_.instruction_set,
              &totals_.emplace(totals),
              &kept_count_};
    kept_count_ = 0;
  }
  void start(unsigned thread) override { resources_.sifters[thread].start(setup_, thread); }
  void reduce(unsigned thread, support::Range piece, support::Range /*claim*/) override {
    kernels::cpu::Sifter& sifter = resources_.sifters[thread];
    if (records_ != nullptr) return sifter.add_records(piece);
    const auto* const data = static_cast<const std::byte*>(std::get<Samples>(input_.arrays).data);
    sifter.sift(*pass_.few, data + piece.begin * input_.sample_bytes, piece.size());
  }
  void finish(unsigned thread) override { resources_.sifters[thread].finish(); }

  /// So that a small block does not pay for clearing and adding all the cells.
  bool reduce_directly() override {
    prepare_threads({.cpu_workers = 1}, pass_.result.data());
    start(0);
    reduce(0, {0, input_.samples}, {});
    finish(0);
    return true;
  }

  void deliver(const Job& job, const std::uint64_t* totals, const Report& report) override {
    check_all_counted(job, report.samples(Processor::cpu) + report.samples(Processor::gpu));
    kernels::cpu::add_words(kernels::Summing::buckets, {totals, pass_.result.size()},
                            pass_.result.data());
  }

 private:
  // Just over 2^16 buckets, or 1.5 MiB for each thread, which keeps quantiles within their 64 MiB.
  static constexpr std::size_t max_table_words = 200'000;

  const SiftPass& pass_;
  const Input& input_;
  CountingResources& resources_;
  const kernels::RecordLayout* records_ = nullptr;
  std::optional<kernels::cpu::Totals> totals_;
  kernels::cpu::Sifter::Setup setup_;
  alignas(64) std::uint64_t kept_count_ = 0;
};

}  // namespace cohist::engine
