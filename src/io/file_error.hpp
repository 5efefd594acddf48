#pragma once

#include <cerrno>
#include <string>
#include <system_error>

#include "cohist/error.hpp"

namespace cohist::io {

class FileError : public Error {
 public:
  FileError(const std::string& path, const std::string& cause) : Error(path + ": " + cause) {}

  /// For the system call that has just failed.
  explicit FileError(const std::string& path, int code = errno)
      : FileError(path, std::generic_category().message(code)) {}
};

}  // namespace cohist::io
