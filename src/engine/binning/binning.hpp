#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "cohist/axis.hpp"
#include "kernels/binners.hpp"
#include "support/worklist/chunk_list.hpp"

namespace cohist::engine {

struct BinningRequest {
  Axis axis;
  SampleType type;

  /// The other bins belong to the other side, and look like underflow and overflow from here.
  support::Range bins{0, axis.bins()};

  /// Keeps a table as small as the bins allow. Bytes still get a cell for each value.
  bool cell_per_slot = false;

  bool operator==(const BinningRequest&) const = default;
};

/// The quickest exact binner for a request, with the tables that it points to.
struct Binning {
  BinningRequest request;
  kernels::AnyBinner binner{};
  kernels::Cell cells = 0;
  std::vector<kernels::Cell> slot_of_cell{};  ///< empty if cells are slots
  std::span<const std::byte> thresholds{};
  std::span<const std::byte> guide{};
  std::vector<std::shared_ptr<const void>> storage{};  ///< of those two

  /// Adds counts by cell to the slots of the whole axis, leaving out the other side's.
  void fold(const std::uint64_t* by_cell, std::span<std::uint64_t> by_slot) const noexcept;
};

/// Takes time in proportion to the bins.
[[nodiscard]] Binning choose_binning(const BinningRequest& request);

}  // namespace cohist::engine
