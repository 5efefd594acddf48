#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "cohist/axis.hpp"

namespace cohist::core {

/// Text that reads back as exactly this edge, whether the reader takes digits for an integer or
/// for a double: all digits of a 64-bit integer, or else the shortest form of the double.
[[nodiscard]] std::string exact_text(Number edge);
void append_exact_text(std::string& text, Number edge);

/// The shortest text that reads back as it, and that no reader takes for an integer.
[[nodiscard]] std::string double_text(double finite);

/// A 64-bit integer exactly, or else the nearest double. None for NaN.
[[nodiscard]] std::optional<Number> from_text(std::string_view text);

}  // namespace cohist::core
