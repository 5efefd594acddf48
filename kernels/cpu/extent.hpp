// Finds the least and the greatest finite sample, as keys, on one thread.
#pragma once

#include <cstddef>

#include "kernels/cpu/instruction_set.hpp"
#include "kernels/key_scan.hpp"
#include "kernels/record_layout.hpp"
#include "support/worklist/chunk_list.hpp"

namespace cohist::kernels::cpu {

[[nodiscard]] KeyExtent find_extent(const AnyKeyScan& scan, InstructionSet set,
                                    const std::byte* samples, std::size_t count);

/// Of a column, among the records that no mask takes out.
[[nodiscard]] KeyExtent find_extent(const AnyKeyScan& scan, InstructionSet set,
                                    const RecordLayout& layout, unsigned column,
                                    support::Range records);

}  // namespace cohist::kernels::cpu
