#pragma once

#include <string_view>

#include "support/all_policies.hpp"

namespace cohist::support {

/// The policy that NAME[:KEY=VALUE[:KEY=VALUE]] stands for. Throws InvalidArgument if none does.
[[nodiscard]] Policy parse_policy(std::string_view text);

}  // namespace cohist::support
