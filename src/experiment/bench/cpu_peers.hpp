// What the benchmark holds cohist against on the CPU.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "cohist/axis.hpp"

namespace cohist::experiment::bench {

/// Reads on all cores and does nothing with it. Stops early once the calling thread finds
/// `enough()`, and returns the bytes read.
std::uint64_t read_host(const std::byte* data, std::uint64_t bytes,
                        const std::function<bool()>& enough = {});

/// The loop that one would write first, with one table of 32-bit counters. Floats are binned
/// exactly, as NumPy does it. With `parallel`, it is an OpenMP reduction on all cores.
void plain_histogram(const Axis& axis, const Samples& samples, bool parallel,
                     std::vector<std::uint32_t>& counts);

}  // namespace cohist::experiment::bench
