#pragma once

#include <charconv>
#include <string_view>

namespace cohist::core {

/// Whether all of the text is one number that fits. If not, `value` may still have changed.
template <class Value>
[[nodiscard]] bool read_whole(std::string_view text, Value& value) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc{} && end == text.data() + text.size();
}

}  // namespace cohist::core
