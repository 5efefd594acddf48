#pragma once

#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdio>
#include <string_view>

#include "src/io/output.hpp"

namespace cohist::cli {

/// A line on standard error.
inline void say(std::string_view message) noexcept {
  std::fprintf(stderr, "cohist: %.*s\n", static_cast<int>(message.size()), message.data());
}

/// A result on standard output. Throws if it cannot be written.
inline void print(std::string_view text) {
  io::Output output;
  output.write(text);
  output.commit();
}

[[nodiscard]] inline std::size_t terminal_width() {
  winsize size{};
  return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace cohist::cli
