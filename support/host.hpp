// What the operating system gives this process.
#pragma once

#include <cstdint>
#include <string>

namespace cohist::support {

/// The cores in this process's affinity mask, or its container's CPU quota if that is less.
[[nodiscard]] unsigned usable_cores();

[[nodiscard]] std::uint64_t physical_memory_bytes();

[[nodiscard]] std::string cpu_name();

}  // namespace cohist::support
