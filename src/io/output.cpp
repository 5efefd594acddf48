#include "src/io/output.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cctype>
#include <filesystem>
#include <random>
#include <utility>

#include "src/io/file_error.hpp"

namespace cohist::io {
namespace {

namespace fs = std::filesystem;

// A fixed table, so that a signal handler can read it.
std::array<std::atomic<const char*>, 16> drafts{};

/// Replaces one entry that equals `from`.
void replace_draft(const char* from, const char* to) {
  for (std::atomic<const char*>& entry : drafts) {
    if (const char* expected = from; entry.compare_exchange_strong(expected, to)) return;
  }
}

/// Either may be yet to be made. A pipe or a device is not replaced, so it may serve twice.
bool is_same_file(const fs::path& output, const fs::path& other) {
  std::error_code error;
  if (fs::exists(output, error))
    return fs::is_regular_file(output, error) && fs::equivalent(output, other, error);
  const fs::path resolved = fs::weakly_canonical(fs::absolute(output, error), error);
  return !resolved.empty() && resolved == fs::weakly_canonical(fs::absolute(other, error), error);
}

}  // namespace

void check_outputs(const std::vector<std::optional<std::string>>& outputs,
                   const std::vector<std::string>& inputs) {
  std::vector<std::string> earlier{"/dev/stdout"};
  for (const std::optional<std::string>& output : outputs) {
    if (!output) continue;
    for (const std::string& input : inputs) {
      if (!is_same_file(*output, input == "-" ? "/dev/stdin" : input)) continue;
      throw InvalidArgument(
          fmt::format("writing {} would replace the input {}; name another file", *output, input));
    }
    for (const std::string& other : earlier) {
      if (!is_same_file(*output, other)) continue;
      throw InvalidArgument(
          fmt::format("the outputs {} and {} are the same file; name another", other, *output));
    }
    earlier.push_back(*output);
  }
}

Output::Output(std::string path) : name_(std::move(path)) {
  std::error_code ignored;  // fopen reports whatever is wrong with the path
  const fs::file_status old = fs::status(name_, ignored);
  if (fs::exists(old) && !fs::is_regular_file(old)) {
    stream_ = std::fopen(name_.c_str(), "we");  // a pipe or a device cannot be replaced
  } else {
    target_ = fs::exists(old) ? fs::canonical(name_).string() : name_;
    draft_ =
        fs::path(target_).replace_filename(".cohist-" + std::to_string(std::random_device()()));
    replace_draft(nullptr, draft_.c_str());
    stream_ = std::fopen(draft_.c_str(), "wxe");
  }
  if (stream_ == nullptr) {
    replace_draft(draft_.c_str(), nullptr);
    throw FileError(name_);
  }
  if (fs::is_regular_file(old)) fs::permissions(draft_, old.permissions(), ignored);
}

Output::~Output() {
  if (stream_ != nullptr && stream_ != stdout) std::fclose(stream_);
  if (draft_.empty()) return;
  unlink(draft_.c_str());
  replace_draft(draft_.c_str(), nullptr);
}

void Output::write(std::string_view bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), stream_) != bytes.size()) throw FileError(name_);
}

void Output::commit() {
  const int failed =
      stream_ == stdout ? std::fflush(stream_) : std::fclose(std::exchange(stream_, nullptr));
  if (failed != 0) throw FileError(name_);
  if (draft_.empty()) return;
  if (std::rename(draft_.c_str(), target_.c_str()) != 0) throw FileError(name_);
  replace_draft(draft_.c_str(), nullptr);
  draft_.clear();
}

void discard_drafts() noexcept {
  for (std::atomic<const char*>& entry : drafts) {
    if (const char* draft = entry.exchange(nullptr)) unlink(draft);
  }
}

void save(std::string path, std::string_view bytes) {
  Output output(std::move(path));
  output.write(bytes);
  output.commit();
}

std::string ending_of(const std::string& path) {
  std::string ending = fs::path(path).extension();
  for (char& letter : ending) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return ending;
}

}  // namespace cohist::io
