// Results for programs. Edges are written so that they read back exactly.
#pragma once

#include "cohist/report.hpp"
#include "src/io/output.hpp"
#include "src/report/result.hpp"

namespace cohist::report {

/// A row for each bin: its edges, and a count for each channel.
void write_csv(io::Output& output, const Result& result);

/// The sum of the channels, each of several, and the run unless that is null.
void write_json(io::Output& output, const Result& result, const Report* run);

/// The counts alone: a row for each of several channels.
void write_npy(io::Output& output, const Result& result);

}  // namespace cohist::report
