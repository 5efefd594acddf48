// Saved histograms, in the serialization format of scikit-hep's UHI. What that has no field for
// stands under "writer_info"; docs/saving.md lists it.
#pragma once

#include <string>

#include "src/io/output.hpp"
#include "src/report/result.hpp"

namespace cohist::report {

inline constexpr int saved_format = 1;

void write_uhi(io::Output& output, const Result& result);

/// Also reads other programs' plain counts on one regular or variable axis. Throws FileError.
[[nodiscard]] Result read_uhi(const std::string& path);

}  // namespace cohist::report
