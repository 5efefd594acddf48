#pragma once

#include <cstddef>
#include <cstdlib>
#include <memory>
#include <string_view>

namespace cohist::support {

/// Zeroed, page-aligned memory that takes no room until it is touched. Large sizes ask for huge
/// pages, which are quicker to pin, to fault in and to read.
class Pages {
 public:
  Pages() = default;
  explicit Pages(std::size_t bytes, bool shared_with_children = false);

  /// Memory that a GPU still sees as the process does after a fork, and that a child can read.
  [[nodiscard]] static Pages for_pinning(std::size_t bytes);

  template <class T = std::byte>
  [[nodiscard]] T* data() const {
    return static_cast<T*>(data_);
  }
  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  std::shared_ptr<void> mapping_;
  void* data_ = nullptr;
  std::size_t size_ = 0;
};

/// Whether a Linux kernel, named as by `uname -r`, leaves pinned private pages to the parent of a
/// fork. Others give the parent a copy when it next writes, and the GPU goes on reading the old
/// page.
[[nodiscard]] bool keeps_pins_through_fork(std::string_view release);

/// For std::free. Like Pages if it is large, but quick if it is small. Throws std::bad_alloc.
[[nodiscard]] void* allocate_zeroed(std::size_t bytes);

struct Free {
  void operator()(void* memory) const noexcept { std::free(memory); }
};

template <class T>
using Zeroed = std::unique_ptr<T[], Free>;  // NOLINT(*-avoid-c-arrays)

template <class T>
[[nodiscard]] Zeroed<T> zeroed(std::size_t count) {
  return Zeroed<T>(static_cast<T*>(allocate_zeroed(count * sizeof(T))));
}

}  // namespace cohist::support
