#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cohist/histogram.hpp"

namespace cohist::report {

struct Channel {
  std::string name;  ///< empty if the data has only one
  Histogram histogram;
  std::uint64_t ignored = 0;
};

/// What is drawn, saved and merged: a histogram for each channel, all on one axis.
struct Result {
  std::vector<Channel> channels;
  std::string label = "value";
  bool integers = false;  ///< every sample in a bin is an integer within its edges

  [[nodiscard]] const Axis& axis() const { return channels.front().histogram.axis(); }

  /// Of all channels.
  [[nodiscard]] Channel total() const;

  /// Throws an Error that names the difference, if the two cannot be added.
  Result& operator+=(const Result& other);
};

/// How a result is drawn.
struct View {
  bool log_y = false;
  bool cumulative = false;
};

}  // namespace cohist::report
