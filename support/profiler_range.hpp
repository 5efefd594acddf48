#pragma once

namespace cohist::support {

/// An NVTX range on this thread, for profilers such as Nsight Systems. Nothing without CUDA.
class ProfilerRange {
 public:
  explicit ProfilerRange(const char* name) noexcept { push(name); }
  ~ProfilerRange() { pop(); }
  ProfilerRange(const ProfilerRange&) = delete;
  ProfilerRange& operator=(const ProfilerRange&) = delete;

 private:
  static void push(const char* name) noexcept;
  static void pop() noexcept;
};

}  // namespace cohist::support
