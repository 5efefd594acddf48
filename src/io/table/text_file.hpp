#pragma once

#include <deque>
#include <exception>
#include <mutex>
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

/// A file's text as UTF-8, of which several threads may read any parts at once. If it comes from a
/// pipe or must be decoded, it is held in memory until it is forgotten.
class TextFile {
 public:
  TextFile(File file, const std::optional<std::string>& encoding);

  /// After any byte-order mark.
  [[nodiscard]] std::uint64_t start() const { return start_; }

  /// Known only if it is read in place.
  [[nodiscard]] std::optional<std::uint64_t> size() const { return size_; }

  /// Into `room`. It gives fewer bytes only at the end.
  [[nodiscard]] std::string_view read(std::uint64_t offset, std::size_t bytes, std::string& room);
  void forget_before(std::uint64_t offset);

  // These two are for one thread at a time.

  /// Returns `offset`, or the end if that is sooner.
  [[nodiscard]] std::uint64_t reach(std::uint64_t offset);

  /// How far that took it, in the file's own bytes.
  [[nodiscard]] std::uint64_t position() const { return position_; }

 private:
  void fetch(std::uint64_t offset);

  File file_;
  std::optional<Decoder> decoder_;
  std::optional<std::uint64_t> size_;
  std::uint64_t start_ = 0;
  std::uint64_t position_ = 0;
  std::mutex mutex_;
  std::deque<std::pair<std::uint64_t, std::string>> held_;  // each with its offset
  std::uint64_t fetched_ = 0;
  std::exception_ptr fault_;
};

}  // namespace cohist::io
