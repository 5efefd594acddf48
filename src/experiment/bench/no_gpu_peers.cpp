// For a build without CUDA.
#include "src/experiment/bench/gpu_peers.hpp"

namespace cohist::experiment::bench {

std::unique_ptr<GpuPeers> make_gpu_peers() {
  return nullptr;
}

}  // namespace cohist::experiment::bench
