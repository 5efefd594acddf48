// Quantiles and statistics take several passes over their input, each of which is one run.
#pragma once

#include <utility>

#include "src/core/slots.hpp"
#include "src/engine/engine_impl.hpp"

namespace cohist::engine {

struct Passes {
  EngineImpl& engine;
  const Options& options;
  Report report{};  ///< of the latest pass, with the note of any

  void record(Report latest) {
    if (latest.note.empty()) latest.note = std::move(report.note);
    report = std::move(latest);
  }
};

/// Whether all values are in one group.
[[nodiscard]] inline bool is_ungrouped(const GroupedValues& input) {
  return input.axes.empty() && groups_in(input) == 1;
}

/// Where groups lie among a layout's cells, in which each row also has its tallies.
struct GroupCells {
  GroupCells(std::uint64_t row_count, std::uint64_t bins) : rows(row_count), row_bins(bins) {}
  explicit GroupCells(const GroupedValues& input) {
    for (const Axis& axis : input.axes) row_bins *= axis.bins();
    rows = groups_in(input) / row_bins;
  }

  [[nodiscard]] std::uint64_t groups() const { return rows * row_bins; }
  [[nodiscard]] std::uint64_t cells() const { return rows * (row_bins + core::slots_beside_bins); }
  [[nodiscard]] std::uint64_t cell_of(std::uint64_t group) const {
    return group + 1 + (rows == 1 ? 0 : group / row_bins * core::slots_beside_bins);
  }

  std::uint64_t rows = 1;
  std::uint64_t row_bins = 1;
};

}  // namespace cohist::engine
