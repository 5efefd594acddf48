#pragma once

#include "kernels/cpu/value_reader.hpp"

namespace cohist::kernels::cpu {

/// Adds the keys of a layout's values to its KeySet for one thread, until that is full.
class KeyCollector {
 public:
  void start(const RecordLayout& layout, InstructionSet set, std::uint64_t* totals);
  void collect(support::Range records);

 private:
  KeySet set_;
  InstructionSet instruction_set_ = InstructionSet::portable;
  std::uint64_t* totals_ = nullptr;
  ValueReader reader_;
};

}  // namespace cohist::kernels::cpu
