// The data, size and axis that each preset's name stands for.
#pragma once

#include <cstdint>
#include <string_view>

#include "src/experiment/axis_rule.hpp"
#include "src/experiment/generator.hpp"

namespace cohist::experiment {

struct PresetSpec {
  std::string_view name;
  GeneratorSpec spec;
  std::uint64_t samples = 0;
  AxisRule axis;
};

/// Throws InvalidArgument.
[[nodiscard]] PresetSpec find_preset(std::string_view name);

}  // namespace cohist::experiment
