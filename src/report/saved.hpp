// The command's results as UHI files.
#pragma once

#include <string>

#include "src/io/output.hpp"
#include "src/report/result.hpp"

namespace cohist::report {

void write_uhi(io::Output& output, const Result& result);

/// Throws FileError.
[[nodiscard]] Result read_uhi(const std::string& path);

}  // namespace cohist::report
