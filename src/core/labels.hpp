// An axis with a bin for each of some labels, which may be any integers. Only queries use one. Its
// edges number the bins, and any other sample is underflow.
#pragma once

#include <cstdint>
#include <span>

#include "cohist/axis.hpp"
#include "kernels/labels.hpp"
#include "support/pages.hpp"

namespace cohist::core {

/// Its two static functions are defined beside Axis.
class Labels {
 public:
  /// These are the bits of distinct labels, in the type of the column that the axis will get.
  explicit Labels(std::span<const std::uint64_t> labels);

  [[nodiscard]] static Axis axis_of(std::span<const std::uint64_t> labels);

  /// It has no entries for any other axis, and lasts as long as the axis.
  [[nodiscard]] static kernels::LabelTable table_of(const Axis& axis);

 private:
  kernels::Cell size_;
  support::Zeroed<kernels::LabelTable::Entry> entries_;
};

}  // namespace cohist::core
