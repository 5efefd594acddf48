// The platform of a build without CUDA.
#include "src/engine/platform/no_gpu_platform.hpp"

namespace cohist::engine {

Platform& system_platform() {
  static NoGpuPlatform platform("this cohist was built without CUDA");
  return platform;
}

}  // namespace cohist::engine
