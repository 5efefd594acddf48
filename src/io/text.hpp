// Text that comes from users' files.
#pragma once

#include <iconv.h>

#include <optional>
#include <string>
#include <string_view>

namespace cohist::io {

/// UTF-8 with no control character, and a mark in place of any byte that did not fit.
[[nodiscard]] std::string valid_text(std::string_view bytes);

[[nodiscard]] bool is_utf8(std::string_view bytes);

/// Valid too, but different for different texts: one that valid_text would change becomes a JSON
/// string, and so does any if `always` is set.
[[nodiscard]] std::string escaped_text(std::string_view text, bool always = false);

/// Nothing unless it is a JSON string.
[[nodiscard]] std::optional<std::string> unescaped_text(std::string_view text);

/// Turns bytes in some encoding into UTF-8.
class Decoder {
 public:
  /// Throws InvalidArgument unless iconv knows that name.
  explicit Decoder(const std::string& encoding);
  ~Decoder();
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;

  /// Appends to `text`, and returns how many of the bytes that took. It stops before a character
  /// that is wrong or cut short.
  std::size_t decode(std::string_view bytes, std::string& text);

 private:
  iconv_t converter_;
};

/// As UTF-8, or nothing if they are not in that `encoding`, which is a name that iconv knows.
[[nodiscard]] std::optional<std::string> decoded(std::string_view bytes, const char* encoding);

/// Its start, in quotes, for a message.
[[nodiscard]] std::string quoted_text(std::string_view bytes);

/// As a JSON string.
[[nodiscard]] std::string json_text(std::string_view bytes);

[[nodiscard]] bool same_in_any_case(std::string_view one, std::string_view other);

}  // namespace cohist::io
