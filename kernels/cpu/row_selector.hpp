#pragma once

#include <cstdint>
#include <memory>
#include <tuple>
#include <vector>

#include "kernels/cpu/panel.hpp"
#include "kernels/cpu/select.hpp"
#include "kernels/cpu/weighted_selector.hpp"
#include "kernels/rows.hpp"

namespace cohist::kernels::cpu {

/// Finds the quantiles of rows for one thread, on a copy of their keys. Short rows are sorted side
/// by side, and a longer one is selected from by itself. Reused from run to run.
class RowSelector {
 public:
  /// Rows that interleave are read a Panel at a time up to this length.
  static constexpr std::uint64_t longest_interleaved_row = 1 << 14;

  void start(const RecordLayout& layout, const RowQuantiles& wanted, InstructionSet set,
             std::uint64_t* totals);

  /// Takes the rows that begin among these records.
  void select_rows(support::Range records);
  void finish();

 private:
  template <class Bits>
  struct Room {
    std::vector<Bits> keys;
    std::vector<Bits> found;
    Selector<Bits> selector;
    std::array<Bits, Panel::most_rows> low;
    std::array<Bits, Panel::most_rows> high;
  };

  template <class Bits>
  void take_panel(support::Range rows, Room<Bits>& room);
  template <class Bits>
  void take_row(std::uint64_t row, Room<Bits>& room);

  template <class Bits>
  void take_weighted_row(std::uint64_t row, support::Range records, const Bits* keys);

  /// The keys are the first of the room's, and any beyond the ranked ones sort last.
  template <class Bits>
  void select(std::uint64_t row, std::size_t keys, std::uint64_t ranked, Room<Bits>& room);
  void find_ranks(std::uint64_t ranked, std::uint32_t rank);
  [[nodiscard]] std::uint64_t count_ranked(std::uint64_t values, std::uint64_t nans);

  const RecordLayout* layout_ = nullptr;
  const RowQuantiles* wanted_ = nullptr;
  InstructionSet set_ = InstructionSet::portable;
  std::uint64_t* totals_ = nullptr;
  std::byte* results_ = nullptr;
  std::array<std::uint64_t, row_tallies + 1> tallies_{};
  bool uses_panel_ = false;
  Panel panel_;
  std::array<double, Panel::most_rows> gammas_{};
  std::vector<std::uint32_t> by_size_;  // the quantiles' numbers
  std::uint64_t ranked_ = 0;            // what the next three are for
  std::vector<Position> positions_;     // as indices into ranks_
  std::vector<std::uint32_t> ranks_;
  std::vector<std::byte> gathered_;
  std::vector<std::uint8_t> counted_;
  std::vector<double> sorted_q_;  // these five are for weights
  std::vector<std::uint64_t> wide_keys_;
  std::vector<double> weights_;
  std::vector<std::uint64_t> found_keys_;
  WeightedSelector weighted_;
  std::tuple<Room<std::uint8_t>, Room<std::uint16_t>, Room<std::uint32_t>, Room<std::uint64_t>>
      rooms_;
};

}  // namespace cohist::kernels::cpu
