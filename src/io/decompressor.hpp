#pragma once

#include <atomic>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "src/io/input_file.hpp"

namespace cohist::io {

[[nodiscard]] inline bool is_gzip(std::string_view head) {
  return head.starts_with("\x1f\x8b\x08");
}
[[nodiscard]] bool is_zstd(std::string_view head);

/// The contents of a gzip or zstd file. Its members or frames are one stream.
class Decompressor {
 public:
  /// Null unless this build can decompress what begins so.
  [[nodiscard]] static std::unique_ptr<Decompressor> for_head(std::string_view head);

  /// The compressions that this build reads.
  [[nodiscard]] static std::vector<std::string_view> names();

  virtual ~Decompressor() = default;

  [[nodiscard]] std::string_view name() const { return name_; }

  /// Returns how many bytes it gave, which is 0 only at the end. Throws if `stored` is damaged or
  /// truncated, and from then on.
  std::size_t read(InputFile& stored, std::span<char> bytes);

  /// How many stored bytes it has used since the last call. Any thread may call it.
  [[nodiscard]] std::uint64_t take_progress() { return progress_.exchange(0); }

 protected:
  struct Step {
    std::size_t taken = 0;
    std::size_t given = 0;
    bool may_end = false;  ///< what was taken so far is a whole file
    const char* fault = nullptr;
  };

  explicit Decompressor(std::string_view name) : name_(name) {}

 private:
  virtual Step step(std::string_view stored, std::span<char> bytes) = 0;

  std::string_view name_;
  std::string fault_;
  bool may_end_ = false;
  std::atomic<std::uint64_t> progress_ = 0;
};

}  // namespace cohist::io
