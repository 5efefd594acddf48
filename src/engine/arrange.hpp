// The caller's arrays, checked and put in the order in which they lie in memory.
#pragma once

#include "cohist/histogram.hpp"
#include "cohist/records.hpp"
#include "kernels/record_layout.hpp"

namespace cohist::engine {

// Both throw InvalidArgument.

void check_samples(const Samples& samples);

/// Fills in all of `record_layout` but its binners. With no `layout`, it serves to read the
/// columns.
void arrange(const Records& records, const Layout* layout, kernels::RecordLayout& record_layout);

}  // namespace cohist::engine
