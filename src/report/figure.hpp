#pragma once

#include <string>

#include "src/report/result.hpp"

namespace cohist::report {

/// SVG, with the channels overlaid, of a size that suits one column of a paper.
[[nodiscard]] std::string draw_figure(const Result& result, const View& view);

}  // namespace cohist::report
