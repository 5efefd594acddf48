// The most that a run may ask for.
#pragma once

#include <cstdint>

namespace cohist::support {

inline constexpr unsigned max_threads = 1024;
inline constexpr unsigned max_devices = 64;
inline constexpr unsigned max_blocks = 65535;
inline constexpr unsigned max_block_threads = 1024;
inline constexpr std::uint64_t max_chunk_bytes = std::uint64_t{1} << 30;

}  // namespace cohist::support
