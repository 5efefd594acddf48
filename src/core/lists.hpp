// Long lists of numbers, as text. An Output is anything with write(std::string_view).
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace cohist::core {

/// Writes text_of(0) to text_of(count - 1), in pieces, since there may be 2^27.
template <class Output, class TextOf>
void write_list(Output& output, std::size_t count, std::string_view separator,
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

/// The same as a JSON array of arrays. No size is 0.
template <class Output, class TextOf>
void write_nested(Output& output, std::span<const std::uint64_t> shape, const TextOf& text_of) {
  std::size_t count = 1;
  for (const std::uint64_t size : shape) count *= size;
  const auto arrays_ending_at = [&](std::size_t index) {
    std::size_t depth = 0;
    for (; depth < shape.size() && index % shape[shape.size() - 1 - depth] == 0; ++depth) {
      index /= shape[shape.size() - 1 - depth];
    }
    return depth;
  };
  write_list(output, count, "", [&](std::size_t index) {
    const std::size_t opened = arrays_ending_at(index);
    std::string text =
        index == 0 ? "" : std::string(opened, ']').append(opened > 0 ? ",\n  " : ", ");
    return text.append(opened, '[').append(text_of(index));
  });
  output.write(std::string(shape.size(), ']'));
}

}  // namespace cohist::core
