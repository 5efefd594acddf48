// A fill's trace as JSON, and as a timeline to look at.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "cohist/trace.hpp"

namespace cohist::report {

/// The JSON that Perfetto and chrome://tracing open.
[[nodiscard]] std::string chrome_trace(std::span<const Lane> lanes);

/// The same as SVG.
[[nodiscard]] std::string draw_timeline(std::span<const Lane> lanes, std::string_view subtitle);

}  // namespace cohist::report
