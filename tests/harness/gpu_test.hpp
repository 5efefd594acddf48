#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <cstring>
#include <optional>
#include <span>
#include <string_view>

#include "cohist/cohist.hpp"
#include "support/cuda/owners.hpp"

namespace cohist::test {

/// Skipped without a GPU, or failed under COHIST_REQUIRE_GPU=1.
class GpuTest : public testing::Test {
 protected:
  void SetUp() override {
    static const Machine machine = describe_machine();
    if (!machine.gpus.empty()) return;
    const char* required = std::getenv("COHIST_REQUIRE_GPU");
    if (required != nullptr && std::string_view(required) == "1") FAIL() << machine.why_no_gpu;
    GTEST_SKIP() << machine.why_no_gpu;
  }

  Engine engine;
};

/// Bytes in one kind of memory, which ends where they do, so that memcheck sees a read too far.
class Placed {
 public:
  Placed(std::span<const std::byte> bytes, Memory memory) : data_(bytes.data()) {
    if (memory == Memory::pageable || bytes.empty()) return;
    if (memory == Memory::pinned) {
      pinned_.reserve(bytes.size());
      data_ = std::memcpy(pinned_.data(), bytes.data(), bytes.size());
    } else {
      device_.reserve(bytes.size());
      support::check(cudaMemcpy(device_.data(), bytes.data(), bytes.size(), cudaMemcpyDefault),
                     "copy the input");
      data_ = device_.data();
    }
  }

  [[nodiscard]] const void* data() const { return data_; }

 private:
  support::CudaBuffer<support::Space::pinned> pinned_;
  support::CudaBuffer<support::Space::device> device_;
  const void* data_;
};

}  // namespace cohist::test
