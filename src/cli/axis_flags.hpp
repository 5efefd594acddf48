#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "src/experiment/axis_rule.hpp"

namespace cohist::cli {

/// count's flags for its axes. Each has a value for all axes or one for each, and `auto` is none.
struct AxisFlags {
  void add_bins(std::string_view list);
  void add_bits(std::string_view list);
  void add_range(std::string_view lo, std::string_view hi);
  void add_edges(std::string_view list);

  /// Throws InvalidArgument if a flag has another number of values, or two clash on one axis.
  [[nodiscard]] std::vector<experiment::AxisRule> rules(std::size_t axes) const;

  std::vector<std::optional<std::uint64_t>> bins;
  std::vector<std::optional<unsigned>> bits;
  std::vector<std::optional<experiment::NumberPair>> ranges;
  std::vector<std::optional<std::vector<Number>>> edges;
  bool logarithmic = false;
};

}  // namespace cohist::cli
