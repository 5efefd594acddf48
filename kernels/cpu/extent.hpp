#pragma once

#include <cstddef>

#include "kernels/cpu/instruction_set.hpp"
#include "kernels/key_scan.hpp"

namespace cohist::kernels::cpu {

[[nodiscard]] KeyExtent find_extent(const AnyKeyScan& scan, InstructionSet set,
                                    const std::byte* samples, std::size_t count);

}  // namespace cohist::kernels::cpu
