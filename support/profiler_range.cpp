#include "support/profiler_range.hpp"

#ifdef COHIST_NVTX
#include <nvtx3/nvToolsExt.h>
#endif

namespace cohist::support {

void ProfilerRange::push([[maybe_unused]] const char* name) noexcept {
#ifdef COHIST_NVTX
  nvtxRangePushA(name);
#endif
}

void ProfilerRange::pop() noexcept {
#ifdef COHIST_NVTX
  nvtxRangePop();
#endif
}

}  // namespace cohist::support
