#pragma once

#include <functional>

namespace cohist::cli {

/// The command that the arguments ask for, which may be to print help. Throws InvalidArgument.
[[nodiscard]] std::function<int()> parse_arguments(int argc, const char* const* argv);

}  // namespace cohist::cli
