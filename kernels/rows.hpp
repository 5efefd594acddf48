// Quantiles of rows that are each selected from in one go.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "kernels/quantile_rule.hpp"
#include "kernels/record_layout.hpp"
#include "support/worklist/chunk_list.hpp"

namespace cohist::kernels {

/// A run of the records of a dense array.
struct RaggedRow {
  static constexpr std::uint32_t by_rule = ~0U;

  std::uint32_t begin = 0;  ///< no less than that of the row before, and within the array
  std::uint32_t length = 0;
  std::uint32_t rank = by_rule;  ///< or the one that is wanted, in place of the quantiles
};

/// Why a row has no result. All but the first are for weights.
enum class RowTally : std::uint8_t { empty, weightless, refused, doubtful, none };
inline constexpr Cell row_tallies = static_cast<Cell>(RowTally::none);

/// The totals are the results, all rows' for the first quantile and then all for the next, and end
/// with a word that counts the rows of each RowTally.
struct RowQuantiles {
  [[nodiscard]] COHIST_PORTABLE Cell word_of(RowTally tally) const {
    return result_words + static_cast<Cell>(tally);
  }

  [[nodiscard]] COHIST_PORTABLE Position position(std::uint32_t quantile, std::uint64_t ranked,
                                                  std::uint32_t rank) const {
    if (rank != RaggedRow::by_rule) return {rank, rank};
    return rule.position(quantile == 0 ? first_q : q[quantile], ranked);
  }

  /// The rows that begin among some records. A row belongs to the worker that claims that record.
  [[nodiscard]] support::Range rows_in(support::Range records) const {
    const auto first_from = [this](std::uint64_t record) -> std::uint64_t {
      if (ragged == nullptr) return support::divide_up<std::uint64_t>(record, longest);
      const std::span all(ragged, rows);
      return static_cast<std::uint64_t>(
          std::ranges::lower_bound(all, record, {}, &RaggedRow::begin) - all.begin());
    };
    return {first_from(records.begin), first_from(records.end)};
  }

  QuantileRule rule;
  const double* q = nullptr;
  double first_q = 0;       ///< so that a GPU needs no table for a single one
  std::uint32_t count = 0;  ///< of the quantiles
  std::uint64_t rows = 0;
  std::uint32_t longest = 0;
  const RaggedRow* ragged = nullptr;  ///< or else each of the layout's segments is a row
  Cell result_words = 0;
  std::byte* results = nullptr;  ///< if set, they go to this memory and take no words
};

}  // namespace cohist::kernels
