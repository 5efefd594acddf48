#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "cohist/axis.hpp"

namespace cohist::experiment {

using NumberPair = std::pair<Number, Number>;

/// An axis as people ask for it, which may leave parts to the data.
struct AxisRule {
  std::optional<std::uint64_t> bins{};
  std::optional<NumberPair> range{};
  std::optional<std::vector<Number>> edges{};
  std::optional<unsigned> bits{};
  bool logarithmic = false;

  /// This, with what it leaves open taken from `usual`.
  [[nodiscard]] AxisRule over(const AxisRule& usual) const;

  [[nodiscard]] std::uint64_t bin_count() const;

  /// Whether axis() is a regular one over the extent of the samples.
  [[nodiscard]] bool spans_extent(SampleType type) const {
    return !edges && !logarithmic && !bits && !range && (bins || size_of(type) > 1);
  }

  [[nodiscard]] bool is_open() const { return !edges && !logarithmic && !bits && !range && !bins; }

  /// Calls `find_extent` only if it has to. For a logarithmic axis that is of the positive samples.
  [[nodiscard]] Axis axis(SampleType type, const std::function<Extent()>& find_extent) const;
};

/// At most so many bins over the extent of whole numbers, all of one whole width. There is none if
/// the extent is empty, or beyond 64-bit integers.
[[nodiscard]] std::optional<Axis> whole_bins(const Extent& extent, std::uint64_t most);

}  // namespace cohist::experiment
