#pragma once

#include "src/engine/platform/platform.hpp"

namespace cohist::engine {

/// All memory is pageable here, and whatever needs a GPU is refused for the reason given.
class NoGpuPlatform final : public Platform {
 public:
  constexpr explicit NoGpuPlatform(const char* reason) : reason_(reason) {}

  InputLocation locate(const void* /*data*/, std::size_t /*bytes*/) override { return {}; }
  std::vector<GpuInfo> gpus() override { throw DeviceError(reason_); }
  bool is_started(int /*device*/) override { return false; }
  std::unique_ptr<Gpu> open(int /*device*/) override { throw DeviceError(reason_); }
  Pin pin(Bytes /*memory*/, int /*device*/) override { throw DeviceError(reason_); }
  Scratch allocate(std::size_t /*bytes*/, int /*device*/) override { throw DeviceError(reason_); }
  void copy(Bytes /*from*/, std::byte* /*to*/, int /*device*/) override {
    throw DeviceError(reason_);
  }

 private:
  const char* reason_;
};

}  // namespace cohist::engine
