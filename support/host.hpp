// What the operating system gives this process.
#pragma once

#include <cstdint>
#include <string>

namespace cohist::support {

/// The cores in this process's affinity mask, or its CPU quota if that is less.
[[nodiscard]] unsigned usable_cores();

/// The least quota, in cores, of this process's control group and those above it. With none it is
/// the greatest number. `root` is put before the system's paths.
[[nodiscard]] std::uint64_t cpu_quota(const std::string& root);

[[nodiscard]] std::uint64_t physical_memory_bytes();

[[nodiscard]] std::string cpu_name();

}  // namespace cohist::support
