#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "src/io/source.hpp"
#include "src/io/text.hpp"

namespace cohist::io {

/// The encoding that a byte-order mark at the start of these bytes stands for, other than UTF-8.
[[nodiscard]] inline std::optional<std::string> marked_encoding(std::string_view head) {
  using namespace std::string_view_literals;
  if (head.starts_with("\xff\xfe\0\0"sv) || head.starts_with("\0\0\xfe\xff"sv)) return "UTF-32";
  if (head.starts_with("\xff\xfe") || head.starts_with("\xfe\xff")) return "UTF-16";
  return std::nullopt;
}

/// A file's text as UTF-8, without any byte-order mark.
class TextFile {
 public:
  TextFile(File file, const std::optional<std::string>& encoding);

  /// The next bytes, fewer only at the end. They last until the next call.
  [[nodiscard]] std::string_view peek(std::size_t bytes);
  [[nodiscard]] std::string read(std::size_t bytes);

  /// In the file's own bytes.
  [[nodiscard]] std::uint64_t position() const { return file_->position(); }

 private:
  File file_;
  std::optional<Decoder> decoder_;
  std::string ahead_;  // decoded
};

}  // namespace cohist::io
