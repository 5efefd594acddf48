#pragma once

#include <memory>
#include <vector>

#include "kernels/cpu/counter.hpp"
#include "kernels/cpu/gatherer.hpp"
#include "kernels/cpu/key_collector.hpp"
#include "kernels/cpu/record_counter.hpp"
#include "kernels/cpu/row_selector.hpp"
#include "kernels/cpu/sifter.hpp"
#include "src/engine/plan/plan.hpp"

namespace cohist::engine {

/// A counter for each thread, with its tables. A thread makes its own when it first needs it.
template <class Counter>
class PerThread {
 public:
  void reserve(unsigned threads) {
    if (counters_.size() < threads) counters_.resize(threads);
  }

  Counter& operator[](unsigned thread) {
    if (!counters_[thread]) counters_[thread] = std::make_unique<Counter>();
    return *counters_[thread];
  }

 private:
  std::vector<std::unique_ptr<Counter>> counters_;
};

/// What an engine keeps from one fill to the next.
struct CountingResources {
  kernels::cpu::InstructionSet instruction_set = kernels::cpu::chosen_instruction_set();
  BinningCache binnings;
  PerThread<kernels::cpu::Counter> sample_counters;
  PerThread<kernels::cpu::RecordCounter> record_counters;
  PerThread<kernels::cpu::Sifter> sifters;
  PerThread<kernels::cpu::RowSelector> row_selectors;
  PerThread<kernels::cpu::Gatherer> gatherers;
  PerThread<kernels::cpu::KeyCollector> key_collectors;

  /// Gives an input of records a binner for each of these axes.
  void set_binners(Input& input, std::span<const Axis> axes) {
    auto& records = std::get<kernels::RecordLayout>(input.arrays);
    for (unsigned axis = 0; axis < records.axis_count; ++axis) {
      const Binning& binning = *binnings.get(
          axis,
          {.axis = axes[axis], .type = input.type_of(axis), .method = binning_method(input, axis)});
      kernels::AxisStage& stage = records.axes[axis];
      stage.binner = binning.binner;
      stage.labels = binning.labels;
      stage.cells = binning.cells;
      stage.slot_of_cell = binning.slot_of_cell.empty() ? nullptr : binning.slot_of_cell.data();
    }
  }
};

}  // namespace cohist::engine
