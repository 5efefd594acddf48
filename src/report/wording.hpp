// Names and quantities as people read them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "cohist/report.hpp"

namespace cohist::report {

[[nodiscard]] std::string_view name_of(Worklist worklist);
[[nodiscard]] std::string_view name_of(Memory memory);
[[nodiscard]] std::string_view name_of(Processor processor);

/// "1,572,864"
[[nodiscard]] std::string grouped(std::uint64_t number);

/// "1 bin", "4,096 bins"
[[nodiscard]] std::string counted(std::uint64_t number, std::string_view noun);

/// "64 KiB"
[[nodiscard]] std::string size_text(std::uint64_t bytes);

/// "1.25 ms"
[[nodiscard]] std::string duration_text(double seconds);

}  // namespace cohist::report
