#include "support/pages.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <new>

namespace cohist::support {
namespace {

constexpr std::size_t huge_page = std::size_t{2} << 20;

}  // namespace

Pages::Pages(std::size_t bytes) : size_(bytes) {
  if (bytes == 0) return;
  const bool huge = bytes >= huge_page;
  std::size_t mapped = huge ? bytes + 2 * huge_page : bytes;
  if (mapped < bytes) throw std::bad_alloc();
  data_ = mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (data_ == MAP_FAILED) throw std::bad_alloc();
  mapping_.reset(data_, [mapped](void* start) { munmap(start, mapped); });
  if (huge) {
    madvise(data_, mapped, MADV_HUGEPAGE);
    std::align(huge_page, bytes, data_, mapped);
  }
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
