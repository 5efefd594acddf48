#pragma once

#include <string>

#include "cohist/axis.hpp"

namespace cohist::core {

/// Text that reads back as exactly this edge, whether the reader takes digits for an integer or
/// for a double: all digits of a 64-bit integer, or else the shortest form of the double.
[[nodiscard]] std::string exact_text(Number edge);

}  // namespace cohist::core
