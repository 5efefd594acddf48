// Summing the weights or values of records exactly, within one window of planes.
#pragma once

#include <algorithm>
#include <vector>

#include "src/core/exact_sums.hpp"
#include "src/engine/reductions/count_records.hpp"
#include "src/engine/tuning.hpp"

namespace cohist::engine {

/// The totals have a Sum for each plane of each cell, and then the window's flags.
class RecordSumming final : public RecordReduction {
 public:
  RecordSumming(std::span<const Axis> axes, core::ExactSums& sums, Input& input,
                CountingResources& resources)
      : RecordReduction(axes, input, resources), sums_(sums) {}

  /// Of the latest run.
  [[nodiscard]] std::span<const std::uint64_t> flags() const { return flags_; }

  /// Then they become a layer of the sums with no copy.
  [[nodiscard]] std::uint64_t* totals_in_place(const Plan& /*plan*/) override {
    if (records_.window.planes > 1) return nullptr;
    own_totals_ = support::zeroed<std::uint64_t>(records_.words());
    return own_totals_.get();
  }

  bool reduce_directly() override {
    resources_.record_counters.reserve(1);
    kernels::cpu::RecordCounter& counter = resources_.record_counters[0];
    if (records_.words_of_cells() <= tuning::most_words_per_few_record * records_.records()) {
      own_totals_ = support::zeroed<std::uint64_t>(records_.words_of_cells());
      counter.add_few(records_, resources_.instruction_set, own_totals_.get());
      take_cells(own_totals_.get());
    } else {
      auto [cells, words] = counter.list_few(records_, resources_.instruction_set);
      for (std::size_t index = 0; records_.window.planes > 1 && index < cells.size(); ++index)
        take_cell(cells[index], &words[index * sums_.cell_words()]);
      if (records_.window.planes == 1) sums_.add(unit_at(0), std::move(cells), std::move(words));
    }
    flags_.assign(counter.flags().begin(), counter.flags().end());
    return true;
  }

  void deliver(const Job& job, const std::uint64_t* totals, const Report& report) override {
    check_all_counted(job, report.samples(Processor::cpu) + report.samples(Processor::gpu));
    flags_.assign(totals + records_.words_of_cells(), totals + records_.words());
    if (totals != own_totals_.get() && records_.window.planes == 1)
      totals = std::copy_n(totals, records_.words(), totals_in_place(job.plan)) - records_.words();
    take_cells(totals);
  }

 private:
  [[nodiscard]] int unit_at(std::uint32_t place) const {
    const std::uint32_t plane = records_.window.first + place;
    return plane == kernels::Window::special_plane ? core::ExactSums::special_unit
                                                   : records_.window.unit_of(plane);
  }

  void take_cell(std::size_t placed, const std::uint64_t* words) {
    const std::uint32_t planes = records_.window.planes;
    sums_.add(unit_at(static_cast<std::uint32_t>(placed % planes)), placed / planes, words);
  }

  void take_cells(const std::uint64_t* totals) {
    const std::uint32_t planes = records_.window.planes;
    if (planes == 1) return sums_.add(unit_at(0), std::move(own_totals_));
    for (std::uint32_t place = 0; place < planes; ++place) {
      const int unit = unit_at(place);
      for (std::size_t cell = 0; cell < sums_.cells(); ++cell)
        sums_.add(unit, cell, totals + (cell * planes + place) * sums_.cell_words());
    }
  }

  core::ExactSums& sums_;
  support::Zeroed<std::uint64_t> own_totals_;
  std::vector<std::uint64_t> flags_;
};

}  // namespace cohist::engine
