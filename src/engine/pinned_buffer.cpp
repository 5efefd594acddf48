#include "cohist/pinned_buffer.hpp"

#include "src/engine/platform/platform.hpp"
#include "support/pages.hpp"

namespace cohist {

// Registering huge pages is many times quicker than cudaHostAlloc, and CPU threads read them
// faster.
struct PinnedBuffer::Storage {
  support::Pages pages;
  engine::Pin pin;
};

PinnedBuffer::PinnedBuffer(std::size_t bytes, int device) : storage_(std::make_unique<Storage>()) {
  engine::Platform& platform = engine::system_platform();
  const bool pins = bytes > 0 && has_gpu(platform);
  storage_->pages = pins ? support::Pages::for_pinning(bytes) : support::Pages(bytes);
  if (pins) storage_->pin = platform.pin({storage_->pages.data(), bytes}, device);
}

PinnedBuffer::~PinnedBuffer() = default;
PinnedBuffer::PinnedBuffer(PinnedBuffer&&) noexcept = default;
PinnedBuffer& PinnedBuffer::operator=(PinnedBuffer&&) noexcept = default;

void* PinnedBuffer::data() const noexcept {
  return storage_ ? storage_->pages.data() : nullptr;
}

std::size_t PinnedBuffer::size() const noexcept {
  return storage_ ? storage_->pages.size() : 0;
}

}  // namespace cohist
