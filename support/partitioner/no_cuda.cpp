#include "cohist/error.hpp"
#include "support/worklist/claiming_grid.hpp"

namespace cohist::support {

std::unique_ptr<GridDevice> open_grid_device(int /*device*/) {
  throw DeviceError("cohist was built without CUDA");
}

}  // namespace cohist::support
