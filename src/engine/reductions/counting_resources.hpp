#pragma once

#include <memory>
#include <vector>

#include "kernels/cpu/counter.hpp"
#include "kernels/cpu/record_counter.hpp"
#include "src/engine/binning/binning.hpp"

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
};

}  // namespace cohist::engine
