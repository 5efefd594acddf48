// Writes results without leaving half a file, or overwriting an input.
#pragma once

#include <cstdio>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cohist::io {

/// Standard output, or a file that appears whole or not at all. Up to 16 files at a time.
class Output {
 public:
  Output() = default;
  explicit Output(std::string path);
  ~Output();
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;

  void write(std::string_view bytes);

  /// Until this, a file's old contents stay.
  void commit();

 private:
  std::string name_ = "standard output";
  std::string target_;
  std::string draft_;
  std::FILE* stream_ = stdout;
};

/// Throws InvalidArgument if an output is the same file, under any name, as an input, another
/// output or standard output.
void check_outputs(const std::vector<std::optional<std::string>>& outputs,
                   const std::vector<std::string>& inputs);

/// Writes a whole file.
void save(std::string path, std::string_view bytes);

/// Removes the drafts of uncommitted Outputs. Safe in a signal handler.
void discard_drafts() noexcept;

/// The file's ending in lower case, such as ".csv".
[[nodiscard]] std::string ending_of(const std::string& path);

}  // namespace cohist::io
