#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace cohist::kernels::cpu {

/// avx512 is Ice Lake's or Zen 4's: it includes VBMI, VBMI2, BITALG and GFNI.
enum class InstructionSet : std::uint8_t { portable, avx2, avx512 };

[[nodiscard]] std::string_view name_of(InstructionSet set);

/// Those that this CPU runs, slowest first.
[[nodiscard]] std::vector<InstructionSet> supported_instruction_sets();

/// The one that COHIST_INSTRUCTION_SET names, or else the fastest. Throws InvalidArgument.
[[nodiscard]] InstructionSet chosen_instruction_set();

}  // namespace cohist::kernels::cpu
