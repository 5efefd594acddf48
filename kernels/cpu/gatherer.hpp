#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "kernels/cpu/totals.hpp"
#include "kernels/cpu/value_reader.hpp"

namespace cohist::kernels::cpu {

/// Copies values into the Runs of a layout for one thread. An atomic for each would be slow, so
/// they wait until there are enough for one stripe of the runs, and are then placed under its lock.
class Gatherer {
 public:
  void start(const RecordLayout& layout, InstructionSet set, Totals& totals);
  void gather(support::Range records);

  /// Places what is left, and adds the number of all to the totals.
  void finish();

 private:
  static constexpr std::size_t stripes = 64;
  static constexpr std::size_t stripe_entries = 256;

  struct Entry {
    std::uint64_t key;
    Cell run;
  };

  void place(std::size_t stripe);

  const RecordLayout* layout_ = nullptr;
  Totals* totals_ = nullptr;
  unsigned stripe_shift_ = 0;
  std::uint64_t placed_ = 0;
  ValueReader reader_;
  std::vector<Entry> waiting_;
  std::vector<std::uint64_t> weights_;  // the bits of theirs, if they have any
  std::array<std::uint32_t, stripes> sizes_{};
};

}  // namespace cohist::kernels::cpu
