#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "kernels/cpu/add_term.hpp"
#include "kernels/cpu/indexer.hpp"

namespace cohist::kernels::cpu {

/// The terms of a block's weights or values, for one thread.
class Terms {
 public:
  void start(const RecordLayout& layout, InstructionSet set);

  /// `cells` are those within each row. A record that the run leaves out gets left_out_cell().
  void read(Indexer::Elements stored, std::span<Cell> cells);

  /// The same for those of a Weigher.
  void read_summands(const double* summands, const std::uint64_t* keys, std::span<Cell> cells);

  /// Whether all of the block's terms are in the plane `home`, as they nearly always are.
  [[nodiscard]] bool are_at_home() const { return are_at_home_; }
  [[nodiscard]] const Lanes* lanes() const { return lanes_.data(); }

  /// Turns each cell into that of its term's plane.
  void place(std::span<Cell> cells) const;

  /// After place(). words_at(cell) gives the words of the Sum to add to.
  template <class Sum, class WordsAt>
  void add_to(std::span<const Cell> cells, const WordsAt& words_at) const {
    if constexpr (std::is_same_v<Sum, Moments>) {
      if (const std::optional all = moments_of_one_cell(cells))
        return add_sum(words_at(cells.front()), *all);
    }
    const auto add_all = [&](const auto term_at) {
      if (mostly_repeat(cells)) return add_runs<Sum>(cells, words_at, term_at);
      for (std::size_t index = 0; index < cells.size(); ++index)
        add_term<Sum>(words_at(cells[index]), keys_[index], term_at(index));
    };
    if (layout_->window.is_wide || std::is_same_v<Sum, IntegerSum>)
      return add_all([this](std::size_t index) { return lanes_[index].wide(); });
    if (are_small_)
      return add_all(
          [this](std::size_t index) { return static_cast<std::uint16_t>(narrow_[index]); });
    add_all([this](std::size_t index) { return narrow_[index]; });
  }

  /// What it has left out since start(), as the words after a run's cells.
  [[nodiscard]] std::span<const std::uint64_t> flags() const {
    return std::span(flags_).first(has_flags_ ? flags_.size() : 0);
  }

 private:
  /// Whether a few probes suggest that most are the same as the one before.
  [[nodiscard]] static bool mostly_repeat(std::span<const Cell> cells);

  /// Summed with vectors, if all are the same cell and the terms are narrow.
  [[nodiscard]] std::optional<Moments> moments_of_one_cell(std::span<const Cell> cells) const;

  /// Neighbours that share a cell are added in registers.
  template <class Sum, class WordsAt, class TermAt>
  void add_runs(std::span<const Cell> cells, const WordsAt& words_at, const TermAt& term_at) const {
    for (std::size_t index = 0; index < cells.size();) {
      const Cell cell = cells[index];
      std::array<std::uint64_t, words_in<Sum>> run{};
      for (; index < cells.size() && cells[index] == cell; ++index)
        add_term<Sum>(run.data(), keys_[index], term_at(index));
      add_sum(words_at(cell), load_sum<Sum>(run.data()));
    }
  }

  template <class Bits>
  void read_awkward(const std::byte* stored, std::span<Cell> cells);

  const RecordLayout* layout_ = nullptr;
  InstructionSet set_ = InstructionSet::portable;
  bool are_small_ = false;  // of an unsigned type of up to 16 bits
  bool are_at_home_ = true;
  bool has_flags_ = false;
  std::array<std::uint64_t, Window::flag_words> flags_{};
  alignas(64) std::array<Lanes, block_samples> lanes_{};
  alignas(64) std::array<std::int64_t, block_samples> narrow_{};
  alignas(64) std::array<std::uint64_t, block_samples> keys_{};
  alignas(64) std::array<Cell, block_samples> places_{};
};

}  // namespace cohist::kernels::cpu
