#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace cohist::io {

/// What cohist holds in memory of input that cannot be read twice.
inline constexpr std::uint64_t buffer_limit_bytes = std::uint64_t{256} << 20;

class Decompressor;

/// A file or a pipe, read from the front. Errors do not name it: the caller does.
class InputFile {
 public:
  /// "-" is standard input.
  explicit InputFile(const std::string& path);
  ~InputFile();
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;

  /// From now on, a gzip or zstd file is like a pipe of its contents. Call it before any skipping.
  void decompress();

  /// Null unless the file is being decompressed.
  [[nodiscard]] Decompressor* decompressor() const { return decompressor_.get(); }

  /// Throws if the unread rest of a compressed file is damaged within so many bytes.
  void check_rest(std::uint64_t bytes = ~std::uint64_t{0});

  /// The next bytes, fewer only at the end. They last until the next call.
  [[nodiscard]] std::string_view peek(std::size_t bytes);

  /// As many as are at hand, and none only at the end.
  [[nodiscard]] std::string_view peek_some();

  /// Returns how many there were.
  std::uint64_t skip(std::uint64_t bytes);

  /// Fewer only at the end. Throws if a file ends sooner than it did when it was opened.
  [[nodiscard]] std::string read(std::size_t bytes);

  /// The same for any part of a file that has a size, from any thread. Returns how many it read.
  [[nodiscard]] std::size_t read_at(std::uint64_t offset, std::span<char> room) const;

  [[nodiscard]] std::uint64_t position() const { return position_; }

  /// Unknown for a pipe, and for a file that is being decompressed.
  [[nodiscard]] std::optional<std::uint64_t> size() const { return size_; }

  /// Gives a pipe a size, by holding all of it in memory. Call it before anything is skipped.
  void make_seekable();

  [[nodiscard]] int descriptor() const { return descriptor_; }

  /// Throws if the file has become shorter.
  void check_size() const;

 private:
  InputFile() = default;
  void append(std::string& text, std::size_t bytes);

  int descriptor_ = -1;
  std::optional<std::uint64_t> size_;
  std::uint64_t position_ = 0;
  std::uint64_t fetched_ = 0;
  std::string ahead_;  // its bytes from `used_` on are the next ones
  std::size_t used_ = 0;
  std::unique_ptr<InputFile> stored_;  // what the decompressor reads
  std::unique_ptr<Decompressor> decompressor_;
};

/// It differs once the file has been written to or replaced.
struct FileVersion {
  std::optional<std::uint64_t> size;  ///< if it can be opened and read again
  std::array<std::int64_t, 3> stamp{};

  bool operator==(const FileVersion&) const = default;
};

/// Throws FileError if there is no such file.
[[nodiscard]] FileVersion version_of(const std::string& path);

[[nodiscard]] inline std::optional<std::uint64_t> size_if_regular(const std::string& path) {
  return version_of(path).size;
}

/// For messages.
[[nodiscard]] inline std::string name_of_input(const std::string& path) {
  return path == "-" ? "standard input" : path;
}

}  // namespace cohist::io
