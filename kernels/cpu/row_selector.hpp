#pragma once

#include <cstdint>
#include <tuple>
#include <vector>

#include "kernels/cpu/instruction_set.hpp"
#include "kernels/record_layout.hpp"
#include "kernels/row_ranks.hpp"
#include "support/worklist/chunk_list.hpp"

namespace cohist::kernels::cpu {

/// Selects ranks from short rows for one thread, on a copy of their keys. Reused from run to run.
class RowSelector {
 public:
  /// Each of the layout's segments is a row.
  void start(const RecordLayout& layout, const RowRanks& ranks, InstructionSet set,
             std::uint64_t* totals);

  /// Takes the rows that begin among these records.
  void select_rows(support::Range records);

 private:
  template <class Key>
  void select_block(support::Range rows);
  template <class Key>
  void select_row(std::span<Key> keys, std::uint64_t* row_totals);

  const RecordLayout* layout_ = nullptr;
  const RowRanks* wanted_ = nullptr;
  InstructionSet set_ = InstructionSet::portable;
  std::uint64_t* totals_ = nullptr;
  std::uint64_t ranked_values_ = 0;  // the row length that the next two are for
  std::vector<std::uint32_t> ranks_;
  std::vector<std::uint32_t> sorted_ranks_;
  std::vector<std::byte> gathered_;
  std::vector<std::uint8_t> counted_;
  std::tuple<std::vector<std::uint32_t>, std::vector<std::uint64_t>> keys_;
};

}  // namespace cohist::kernels::cpu
