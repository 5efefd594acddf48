#pragma once

#include <fmt/format.h>

#include <array>
#include <csetjmp>
#include <cstdio>

#include "cohist/error.hpp"

namespace cohist::io {

/// Turns the errors of a C library that must not be returned to into exceptions.
class Escape {
 public:
  explicit Escape(const char* format) : format_(format) {}

  /// Nothing in `calls` may need destroying.
  template <class Calls>
  void guard(const Calls& calls) {
    if (setjmp(point_) != 0) {
      throw Error(fmt::format("the {} file is damaged or truncated ({}); copy or save it again",
                              format_, cause_.data()));
    }
    calls();
  }

  [[noreturn]] void leave(const char* cause) {
    std::snprintf(cause_.data(), cause_.size(), "%s", cause);
    std::longjmp(point_, 1);
  }

 private:
  const char* format_;
  std::jmp_buf point_{};
  std::array<char, 256> cause_{};
};

}  // namespace cohist::io
