// What experiments need of CUDA, in a build without it.
#include "cohist/error.hpp"
#include "src/experiment/bench/gpu_peers.hpp"
#include "src/experiment/placed.hpp"

namespace cohist::experiment {

std::unique_ptr<bench::GpuPeers> bench::make_gpu_peers() {
  return nullptr;
}

std::shared_ptr<const void> copy_to_device(std::span<const std::byte> /*bytes*/, int /*device*/) {
  throw DeviceError("this cohist was built without CUDA");
}

std::string pci_bus_id(int /*device*/) {
  return {};
}

}  // namespace cohist::experiment
