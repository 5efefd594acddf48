// How quantiles and statistics part their values. A group is a bin of a row.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "cohist/statistics.hpp"
#include "src/core/exact_sums.hpp"
#include "src/core/slots.hpp"
#include "src/query/block.hpp"

namespace cohist::query {

/// Where groups lie among a layout's cells, in which each row also has its tallies.
struct GroupCells {
  [[nodiscard]] std::uint64_t groups() const { return rows * row_bins; }
  [[nodiscard]] std::uint64_t cells() const { return rows * (row_bins + core::slots_beside_bins); }
  [[nodiscard]] std::uint64_t cell_of(std::uint64_t group) const {
    return group + 1 + (rows == 1 ? 0 : group / row_bins * core::slots_beside_bins);
  }
  [[nodiscard]] std::optional<std::uint64_t> group_of(std::uint64_t cell) const {
    const std::uint64_t row = rows == 1 ? 0 : cell / (row_bins + core::slots_beside_bins);
    const std::uint64_t bin = cell - row * (row_bins + core::slots_beside_bins) - 1;
    return bin < row_bins ? std::optional(row * row_bins + bin) : std::nullopt;
  }
  [[nodiscard]] std::uint64_t groups_before(std::uint64_t cell) const {
    const std::uint64_t row_cells = row_bins + core::slots_beside_bins;
    return cell / row_cells * row_bins +
           std::clamp<std::uint64_t>(cell % row_cells, 1, row_bins + 1) - 1;
  }

  std::uint64_t rows = 1;
  std::uint64_t row_bins = 1;
};

/// In a block, the last column has the values, and the first ones go with the axes.
struct Grouping {
  SampleType type;  ///< of the values
  std::vector<Axis> axes{};
  std::vector<std::uint64_t> batch{};
  bool has_weights = false;

  /// Throws InvalidArgument if there are over max_bins groups.
  [[nodiscard]] GroupCells cells() const;

  /// Throws InvalidArgument if the block has another type, or other rows.
  [[nodiscard]] GroupedValues values_in(const Block& block) const;
};

/// These two take the public description apart. The first throws InvalidArgument.
[[nodiscard]] Grouping grouping_of(const GroupedValues& input);
[[nodiscard]] Block block_of(const GroupedValues& input);

/// For EngineImpl::sum_weighted, with so many cells of groups or buckets.
[[nodiscard]] core::ExactSums weighted_sums_of(std::uint64_t cells);

// These throw InvalidArgument if a weight was negative or not finite.
void check_weights(const core::ExactSums& weighted_sums);
void check_weights(bool are_fit);

/// Throws Error, for a pass that met other values or weights than the one before it.
[[noreturn]] void refuse_change();

}  // namespace cohist::query
