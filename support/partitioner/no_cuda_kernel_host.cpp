#include "cohist/error.hpp"
#include "support/partitioner/kernel_host.hpp"

namespace cohist::support {

std::unique_ptr<KernelHost> open_kernel_host(int /*device*/) {
  throw DeviceError("cohist was built without CUDA");
}

}  // namespace cohist::support
