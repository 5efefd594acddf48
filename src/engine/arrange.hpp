// The caller's arrays, checked and put in the order in which they lie in memory.
#pragma once

#include "cohist/histogram.hpp"
#include "cohist/records.hpp"
#include "cohist/statistics.hpp"
#include "kernels/record_layout.hpp"

namespace cohist::engine {

// These throw InvalidArgument.

void check_samples(const Samples& samples);

/// Fills in all of `record_layout` but its binners. With no `layout`, it serves to read the
/// columns.
void arrange(const Records& records, const Layout* layout, kernels::RecordLayout& record_layout);

enum class Segments : std::uint8_t {
  as_in_memory,
  one,
  rows,  ///< each row is one, wherever its records lie
};

/// The same for values, which are set to be summed in buckets.
void arrange(const GroupedValues& input, Segments segments, kernels::RecordLayout& record_layout);

/// The dimensions of the values that pick the row.
[[nodiscard]] std::span<const std::uint64_t> batch_of(const GroupedValues& input);

/// There may be max_bins.
[[nodiscard]] std::uint64_t groups_in(std::span<const Axis> axes,
                                      std::span<const std::uint64_t> batch);

}  // namespace cohist::engine
