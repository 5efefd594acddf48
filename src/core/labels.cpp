#include "src/core/labels.hpp"

#include <algorithm>
#include <bit>

#include "support/require.hpp"

namespace cohist::core {
namespace {

// A table that fits a core's cache is kept sparser, so that few labels need a second probe.
constexpr std::size_t most_sparse_entries = 1 << 15;

}  // namespace

Labels::Labels(std::span<const std::uint64_t> labels)
    : size_(static_cast<kernels::Cell>(std::bit_ceil(
          std::max(2 * labels.size(), std::min(8 * labels.size(), most_sparse_entries))))),
      entries_(support::zeroed<kernels::LabelTable::Entry>(size_)) {
  for (std::size_t bin = 0; bin < labels.size(); ++bin) {
    const std::uint64_t later = labels[std::min(bin + 16, labels.size() - 1)];
    __builtin_prefetch(&entries_[kernels::first_entry(later, size_)], 1);
    kernels::Cell index = kernels::first_entry(labels[bin], size_);
    for (; entries_[index].slot != 0; index = (index + 1) & (size_ - 1))
      support::require(entries_[index].label != labels[bin], "a label is listed twice");
    entries_[index] = {labels[bin], static_cast<kernels::Cell>(bin + 1)};
  }
}

}  // namespace cohist::core
