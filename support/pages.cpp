#include "support/pages.hpp"

#include <sys/mman.h>
#include <sys/utsname.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <new>
#include <string>

namespace cohist::support {
namespace {

constexpr std::size_t huge_page = std::size_t{2} << 20;

}  // namespace

Pages::Pages(std::size_t bytes, bool shared_with_children) : size_(bytes) {
  if (bytes == 0) return;
  const bool huge = bytes >= huge_page;
  std::size_t mapped = huge ? bytes + 2 * huge_page : bytes;
  if (mapped < bytes) throw std::bad_alloc();
  data_ = mmap(nullptr, mapped, PROT_READ | PROT_WRITE,
               (shared_with_children ? MAP_SHARED : MAP_PRIVATE) | MAP_ANONYMOUS, -1, 0);
  if (data_ == MAP_FAILED) throw std::bad_alloc();
  mapping_.reset(data_, [mapped](void* start) { munmap(start, mapped); });
  if (huge) {
    madvise(data_, mapped, MADV_HUGEPAGE);
    std::align(huge_page, bytes, data_, mapped);
  }
}

Pages Pages::for_pinning(std::size_t bytes) {
  // Shared memory is never copied on a write, but it seldom gets huge pages.
  utsname system{};
  return Pages(bytes, uname(&system) != 0 || !keeps_pins_through_fork(system.release));
}

bool keeps_pins_through_fork(std::string_view release) {
  const bool is_wsl = release.find("microsoft") != std::string_view::npos;
  return !is_wsl && strverscmp(std::string(release).c_str(), "5.10") >= 0;
}

void* allocate_zeroed(std::size_t bytes) {
  void* const memory = std::calloc(std::max<std::size_t>(bytes, 1), 1);
  if (memory == nullptr) throw std::bad_alloc();
  void* aligned = memory;
  if (std::align(huge_page, huge_page, aligned, bytes) != nullptr) {
    madvise(aligned, bytes / huge_page * huge_page, MADV_HUGEPAGE);
  }
  return memory;
}

}  // namespace cohist::support
