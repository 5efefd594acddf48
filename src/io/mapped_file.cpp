#include "src/io/mapped_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/io/file_error.hpp"

namespace cohist::io {

MappedFile::MappedFile(const std::string& path) {
  if (path == "-") throw FileError(path, "standard input cannot be read; save it to a file first");
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) throw FileError(path);
  const std::unique_ptr<int, decltype([](const int* open) { close(*open); })> closer(&descriptor);
  struct stat status {};
  if (fstat(descriptor, &status) != 0) throw FileError(path);
  if (S_ISDIR(status.st_mode)) throw FileError(path, EISDIR);
  size_ = static_cast<std::size_t>(status.st_size);
  // Files under /proc claim to be empty and are not.
  char first = 0;
  if (!S_ISREG(status.st_mode) || (size_ == 0 && read(descriptor, &first, 1) != 0)) {
    throw FileError(path, "not a regular file; save its contents to one first");
  }
  if (size_ == 0) return;
  void* const start = mmap(nullptr, size_, PROT_READ, MAP_SHARED, descriptor, 0);
  if (start == MAP_FAILED) throw FileError(path);
  mapping_.reset(start, [size = size_](void* mapped) { munmap(mapped, size); });
}

}  // namespace cohist::io
