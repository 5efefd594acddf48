// Results for programs. Edges are written so that they read back exactly.
#pragma once

#include <string>

#include "cohist/report.hpp"
#include "src/io/output.hpp"
#include "src/report/result.hpp"

namespace cohist::report {

/// JSON has no word for infinity, but 1e999 reads back as one.
[[nodiscard]] std::string json_number(Number value, std::string finite_text);

/// A file may name its channels anything, and a spreadsheet must not take that for a formula.
[[nodiscard]] std::string csv_text(const std::string& text);

/// A row for each bin: its edges, and a count for each channel.
void write_csv(io::Output& output, const Result& result);

/// The sum of the channels, each of several, and the run unless that is null.
void write_json(io::Output& output, const Result& result, const Report* run);

/// The counts alone: a row for each of several channels.
void write_npy(io::Output& output, const Result& result);

}  // namespace cohist::report
