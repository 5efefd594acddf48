// The caller's arrays, checked and put in the order in which they lie in memory.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "cohist/histogram.hpp"
#include "cohist/records.hpp"
#include "kernels/record_layout.hpp"
#include "src/engine/platform/platform.hpp"

namespace cohist::engine {

// All of these throw InvalidArgument.

void check_samples(const Samples& samples);

/// Fills in all of the record_layout but its binners. With no layout, it serves to read the
/// columns.
void arrange(const Records& records, const Layout* layout, kernels::RecordLayout& record_layout);

/// A column's elements, if they lie side by side and none is masked.
[[nodiscard]] std::optional<Samples> contiguous_column(const kernels::RecordLayout& record_layout,
                                                       unsigned column, const Array& array);

/// Decides where each array's elements lie in a staging buffer of this size.
void lay_out_staging(kernels::RecordLayout& record_layout, std::size_t buffer_bytes);

/// Pageable if any array is.
[[nodiscard]] InputLocation locate(const kernels::RecordLayout& record_layout, Platform& platform);

}  // namespace cohist::engine
