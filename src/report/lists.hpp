#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "src/io/output.hpp"

namespace cohist::report {

/// Writes text_of(0) to text_of(count - 1), in pieces, since there may be 2^27.
template <class TextOf>
void write_list(io::Output& output, std::size_t count, std::string_view separator,
                const TextOf& text_of) {
  std::string text;
  for (std::size_t index = 0; index < count; ++index) {
    if (index > 0) text += separator;
    text += text_of(index);
    if (text.size() >= 65536) {
      output.write(text);
      text.clear();
    }
  }
  output.write(text);
}

inline void write_counts(io::Output& output, std::span<const std::uint64_t> counts) {
  write_list(output, counts.size(), ", ",
             [&](std::size_t bin) { return std::to_string(counts[bin]); });
}

}  // namespace cohist::report
