// The timeline of a fill, which Options::trace asks for.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace cohist {

enum class Activity : std::uint8_t {
  prepare,  ///< planning, pinning and launching, before the workers start
  claim,    ///< getting chunks from the worklist
  wait,     ///< for another worker's claim, a free slot, a launch, or the other workers' end
  count,
  copy,   ///< staging pageable input for a GPU
  merge,  ///< adding private counts to the shared ones
};

/// Times are seconds since the call began. Many short activities make one span, which is named
/// after the one that took most of it.
struct Span {
  Activity activity = Activity::count;
  double start = 0;
  double end = 0;
  std::uint64_t samples = 0;
};

/// What one thread, GPU or GPU block did, in order.
struct Lane {
  std::string name;  ///< such as "caller", "CPU 3", "feeder 0", "GPU 0" or "GPU 0 block 5"
  std::vector<Span> spans;
};

}  // namespace cohist
