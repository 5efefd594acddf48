// Quantiles of rows that the engine selects from in one go: those of an array, and those that it
// gathers from the groups or brackets of one.
#pragma once

#include <span>

#include "kernels/rows.hpp"
#include "src/query/found_quantiles.hpp"
#include "src/query/sieve.hpp"

namespace cohist::engine {
struct Input;
}

namespace cohist::query {

/// Each segment of the input is a row, unless they are `ragged`. With `out`, the values go
/// there, and the result has none.
[[nodiscard]] FoundQuantiles select_rows(Runner& runner, engine::Input& rows,
                                         const QuantileRule& rule,
                                         std::span<const kernels::RaggedRow> ragged = {},
                                         std::byte* out = nullptr);

/// Some of an input's values, copied into runs where it lies.
struct Gathering {
  /// The runs are the brackets of this sieve, which have one bucket each, or else the cells of the
  /// groups from `first_cell` on.
  std::optional<Sieve> sieve{};
  kernels::Cell first_cell = 0;
  std::vector<kernels::Cell> starts{0};  ///< of each run, and then the end of the last
  std::vector<kernels::RaggedRow> rows{};

  [[nodiscard]] FoundQuantiles select(Runner& runner, const GroupedValues& input,
                                      const QuantileRule& rule) const;
};

/// Counts the values of each bin, and gathers as many bins at a time as the memory allows. Returns
/// the groups that it has left for a Selection, since they are too large.
[[nodiscard]] std::vector<kernels::Cell> select_in_bins(Runner& runner, const GroupedValues& input,
                                                        GroupCells groups, const QuantileRule& rule,
                                                        FoundQuantiles& found);

}  // namespace cohist::query
