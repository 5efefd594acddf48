// The platform of a build without CUDA.
#include "cohist/error.hpp"
#include "src/engine/platform.hpp"

namespace cohist::engine {
namespace {

class NoCudaPlatform final : public Platform {
 public:
  Location locate(const void* /*data*/, std::size_t /*bytes*/) override { return {}; }
  std::vector<GpuInfo> gpus() override { refuse(); }
  bool is_started(int /*device*/) override { return false; }
  std::unique_ptr<Gpu> open(int /*device*/) override { refuse(); }
  Pin pin(const void* /*data*/, std::size_t /*bytes*/, int /*device*/, PinFor /*use*/) override {
    refuse();
  }

 private:
  [[noreturn]] static void refuse() { throw DeviceError("this cohist was built without CUDA"); }
};

}  // namespace

Platform& system_platform() {
  static NoCudaPlatform platform;
  return platform;
}

}  // namespace cohist::engine
