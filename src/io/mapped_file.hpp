#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>

namespace cohist::io {

/// A regular file, mapped for reading.
class MappedFile {
 public:
  explicit MappedFile(const std::string& path);

  [[nodiscard]] std::span<const std::byte> bytes() const {
    return {static_cast<const std::byte*>(mapping_.get()), size_};
  }

 private:
  std::shared_ptr<void> mapping_;
  std::size_t size_ = 0;
};

}  // namespace cohist::io
