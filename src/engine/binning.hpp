#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "cohist/axis.hpp"
#include "kernels/binners.hpp"

namespace cohist::engine {

/// The quickest exact binner for one axis and one sample type, with the tables that it points to.
struct Binning {
  Axis axis;
  SampleType type;
  kernels::AnyBinner binner{};
  kernels::Cell cells = 0;
  std::vector<kernels::Cell> slot_of_cell{};  ///< empty if cells are slots
  std::span<const std::byte> thresholds{};
  std::span<const std::byte> guide{};
  std::vector<std::shared_ptr<const void>> storage{};  ///< of those two

  /// Adds counts by cell to counts by slot.
  void fold(const std::uint64_t* by_cell, std::span<std::uint64_t> by_slot) const noexcept;
};

/// Takes time in proportion to the bins.
[[nodiscard]] Binning choose_binning(const Axis& axis, SampleType type);

}  // namespace cohist::engine
