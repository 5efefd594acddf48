#pragma once

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <exception>
#include <string_view>

#include "src/io/output.hpp"
#include "src/io/text.hpp"

namespace cohist::cli {

/// A line on standard error. It may quote names that hold anything.
inline void say(std::string_view message) noexcept {
  try {
    std::fprintf(stderr, "cohist: %s\n", io::valid_text(message).c_str());
  } catch (const std::exception&) {
    std::fputs("cohist: out of memory\n", stderr);
  }
}

/// A result on standard output. Throws if it cannot be written.
inline void print(std::string_view text) {
  io::Output output;
  output.write(text);
  output.commit();
}

/// Whether it takes escape sequences.
[[nodiscard]] inline bool is_lively_terminal(int descriptor) {
  const char* const kind = std::getenv("TERM");
  return isatty(descriptor) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

}  // namespace cohist::cli
