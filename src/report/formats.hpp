// A histogram for other programs to read.
#pragma once

#include "cohist/histogram.hpp"
#include "cohist/report.hpp"
#include "src/io/output.hpp"

namespace cohist::report {

/// A row for each bin: lower,upper,count.
void write_csv(io::Output& output, const Histogram& histogram);

void write_json(io::Output& output, const Histogram& histogram, const Report& report);

/// The counts alone, as uint64.
void write_npy(io::Output& output, const Histogram& histogram);

}  // namespace cohist::report
