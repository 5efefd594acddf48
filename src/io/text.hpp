// Text that comes from users' files.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace cohist::io {

/// UTF-8 with no control character, and a mark in place of any byte that did not fit.
[[nodiscard]] std::string valid_text(std::string_view bytes);

/// As UTF-8, or nothing if they are not in that `encoding`, which is a name that iconv knows.
[[nodiscard]] std::optional<std::string> decoded(std::string bytes, const char* encoding);

/// Its start, in quotes, for a message.
[[nodiscard]] std::string quoted_text(std::string_view bytes);

/// As a JSON string.
[[nodiscard]] std::string json_text(std::string_view bytes);

[[nodiscard]] bool same_in_any_case(std::string_view one, std::string_view other);

}  // namespace cohist::io
