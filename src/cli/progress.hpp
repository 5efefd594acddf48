#pragma once

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <string>
#include <string_view>

#include "src/cli/console.hpp"

namespace cohist::cli {

/// One line on standard error, if that is a terminal. It is wiped when this ends.
class ProgressBar {
 public:
  ProgressBar() = default;
  ~ProgressBar() {
    if (shown_) std::fputs("\r\033[K", stderr);
  }
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  void show(double part_done, std::string_view what, double seconds_left) {
    constexpr std::size_t width = 24;
    const auto filled = static_cast<std::size_t>(std::clamp(part_done, 0.0, 1.0) * width);
    const long left = std::lround(std::ceil(seconds_left));
    show(fmt::format("[{:{}}] {}, {}:{:02} left", std::string(filled, '#'), width, what, left / 60,
                     left % 60));
  }

  /// When the end is unknown.
  void show(std::string_view what) {
    shown_ = is_lively_terminal(STDERR_FILENO);
    if (shown_) std::fputs(fmt::format("\r{}\033[K", what).c_str(), stderr);
  }

 private:
  bool shown_ = false;
};

}  // namespace cohist::cli
