#pragma once

#include <cstddef>
#include <memory>

namespace cohist {

/// Zeroed host memory that a GPU can read in place. Without a GPU it is ordinary memory.
class PinnedBuffer {
 public:
  /// Makes a context on the GPU `device`; every GPU can read the buffer.
  /// Throws std::bad_alloc, or DeviceError if there is a GPU and it refuses.
  explicit PinnedBuffer(std::size_t bytes, int device = 0);
  ~PinnedBuffer();
  PinnedBuffer(PinnedBuffer&& other) noexcept;
  PinnedBuffer& operator=(PinnedBuffer&& other) noexcept;
  PinnedBuffer(const PinnedBuffer&) = delete;
  PinnedBuffer& operator=(const PinnedBuffer&) = delete;

  [[nodiscard]] void* data() const noexcept;
  [[nodiscard]] std::size_t size() const noexcept;

 private:
  struct Storage;
  std::unique_ptr<Storage> storage_;
};

}  // namespace cohist
