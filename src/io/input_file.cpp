#include "src/io/input_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "src/io/decompressor.hpp"
#include "src/io/file_error.hpp"

namespace cohist::io {
namespace {

constexpr std::size_t least_read_bytes = 64 << 10;

[[noreturn]] void fail(int code = errno) {
  throw Error(std::generic_category().message(code));
}

/// Calls read_some(rest) until the room is full or the input ends. Returns how many bytes it got.
template <class ReadSome>
std::size_t fill(std::span<char> room, const ReadSome& read_some) {
  std::size_t filled = 0;
  while (filled < room.size()) {
    const ssize_t got = read_some(room.subspan(filled));
    if (got == 0) break;
    if (got < 0 && errno != EINTR) fail();
    filled += static_cast<std::size_t>(std::max<ssize_t>(got, 0));
  }
  return filled;
}

/// Files under /proc claim to be empty and are not. Standard input may have been read in part.
std::optional<std::uint64_t> regular_size(const struct stat& status, const std::string& path) {
  if (!S_ISREG(status.st_mode) || status.st_size == 0) return std::nullopt;
  if (path == "-" && lseek(STDIN_FILENO, 0, SEEK_CUR) != 0) return std::nullopt;
  return status.st_size;
}

std::string folder_fault(const std::string& path) {
  const auto holds = [&](const char* name) { return access((path + name).c_str(), F_OK) == 0; };
  if (path.ends_with(".zarr") || holds("/zarr.json") || holds("/.zarray") || holds("/.zgroup"))
    return "it is a folder, a Zarr store; in Python, try: cohist.histogram(zarr.open(PATH))";
  return "Is a directory, not a file; name the files in that folder, as with FOLDER/*";
}

}  // namespace

InputFile::InputFile(const std::string& path)
    : descriptor_(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
  struct stat status {};
  if (descriptor_ < 0 || fstat(descriptor_, &status) != 0) fail();
  if (S_ISDIR(status.st_mode)) {
    close(descriptor_);
    throw Error(folder_fault(path));
  }
  size_ = regular_size(status, path);
}

InputFile::~InputFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

void InputFile::decompress() {
  decompressor_ = Decompressor::for_head(peek(4));
  if (!decompressor_) return;
  stored_.reset(new InputFile);
  std::swap(descriptor_, stored_->descriptor_);
  std::swap(size_, stored_->size_);
  std::swap(fetched_, stored_->fetched_);
  std::swap(ahead_, stored_->ahead_);
}

void InputFile::check_rest(std::uint64_t bytes) {
  if (!decompressor_) return;
  used_ = ahead_.size();  // so that even a fault that was thrown before is met
  skip(bytes);
}

std::size_t InputFile::read_at(std::uint64_t offset, std::span<char> room) const {
  const std::size_t filled = fill(room, [&](std::span<char> rest) {
    const auto from = static_cast<off_t>(offset + room.size() - rest.size());
    return pread(descriptor_, rest.data(), rest.size(), from);
  });
  if (filled < room.size()) check_size();
  return filled;
}

void InputFile::append(std::string& text, std::size_t bytes) {
  if (size_) bytes = std::min<std::uint64_t>(bytes, *size_ - fetched_);
  const std::size_t before = text.size();
  text.resize(before + bytes);
  const std::span room = std::span(text).subspan(before);
  const auto read_stream = [this](std::span<char> rest) {
    return decompressor_ ? static_cast<ssize_t>(decompressor_->read(*stored_, rest))
                         : ::read(descriptor_, rest.data(), rest.size());
  };
  const std::size_t filled = size_ ? read_at(fetched_, room) : fill(room, read_stream);
  fetched_ += filled;
  text.resize(before + filled);
}

std::string_view InputFile::peek(std::size_t bytes) {
  if (ahead_.size() - used_ < bytes) {
    ahead_.erase(0, std::exchange(used_, 0));
    append(ahead_, std::max(bytes - ahead_.size(), least_read_bytes));
  }
  return std::string_view(ahead_).substr(used_, bytes);
}

std::string_view InputFile::peek_some() {
  return peek(used_ < ahead_.size() ? ahead_.size() - used_ : least_read_bytes);
}

std::uint64_t InputFile::skip(std::uint64_t bytes) {
  std::uint64_t skipped = 0;
  while (skipped < bytes) {
    if (size_ && used_ == ahead_.size()) {
      const std::uint64_t leap = std::min(bytes - skipped, *size_ - fetched_);
      fetched_ += leap;
      skipped += leap;
      break;
    }
    if (peek(1).empty()) break;
    const std::size_t step = std::min<std::uint64_t>(bytes - skipped, ahead_.size() - used_);
    used_ += step;
    skipped += step;
  }
  position_ += skipped;
  return skipped;
}

std::string InputFile::read(std::size_t bytes) {
  std::string text = ahead_.substr(used_, bytes);
  used_ += text.size();
  append(text, bytes - text.size());
  position_ += text.size();
  return text;
}

void InputFile::make_seekable() {
  if (size_) return;
  int copy = memfd_create("cohist input", MFD_CLOEXEC);
  if (copy < 0) fail();
  const std::unique_ptr<int, decltype([](const int* open) {
                          if (*open >= 0) close(*open);
                        })>
      closer(&copy);
  for (std::string bytes; !(bytes = read(least_read_bytes)).empty();) {
    if (position_ > buffer_limit_bytes) {
      throw Error(
          decompressor_
              ? "a compressed TIFF or JPEG file may hold 256 MiB at most; decompress it first"
              : "an image on a pipe may have 256 MiB at most; save it to a file first");
    }
    if (std::cmp_not_equal(write(copy, bytes.data(), bytes.size()), bytes.size())) fail();
  }
  std::swap(descriptor_, copy);
  size_ = std::exchange(position_, 0);
  fetched_ = 0;
}

void InputFile::check_size() const {
  struct stat status {};
  if (size_ && fstat(descriptor_, &status) == 0 && std::cmp_less(status.st_size, *size_)) {
    throw Error("it shrank while it was being read; count it once nothing writes to it");
  }
}

FileVersion version_of(const std::string& path) {
  struct stat status {};
  if ((path == "-" ? fstat(STDIN_FILENO, &status) : stat(path.c_str(), &status)) != 0)
    throw FileError(name_of_input(path));
  if (S_ISDIR(status.st_mode)) throw FileError(name_of_input(path), folder_fault(path));
  return {
      regular_size(status, path),
      {static_cast<std::int64_t>(status.st_ino), status.st_mtim.tv_sec, status.st_mtim.tv_nsec}};
}

}  // namespace cohist::io
