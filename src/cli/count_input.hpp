#pragma once

#include <optional>
#include <vector>

#include "cohist/engine.hpp"
#include "cohist/preset.hpp"
#include "src/cli/commands.hpp"
#include "src/io/reader.hpp"

namespace cohist::cli {

/// The samples of count's files or preset. What a pass for the range decodes is kept for the count
/// while it fits the buffer; past that, files are read again.
class CountInput {
 public:
  explicit CountInput(const CountRequest& request);

  [[nodiscard]] const io::Contents& contents() const { return contents_; }
  [[nodiscard]] const std::vector<experiment::AxisRule>& axis_rules() const { return rules_; }

  /// The size of the files, or 0 if it is unknown.
  [[nodiscard]] std::uint64_t file_bytes() const {
    return reader_ ? reader_->bytes().value_or(0) : 0;
  }

  /// For each axis, of all channels; for a logarithmic axis, of the positive samples. Throws if
  /// that takes more of a pipe than the buffer holds.
  [[nodiscard]] std::vector<Extent> find_extents(Engine& engine);

  /// The last pass, after which it says the files' notes.
  void for_each_block(const io::TakeBlock& take);

 private:
  struct Kept {
    io::Block block;
    std::vector<std::vector<std::byte>> copies;  // which the block points to
  };

  void read(const char* purpose, const io::TakeBlock& take);
  void keep(const io::Block& block);

  const CountRequest& request_;
  std::vector<experiment::AxisRule> rules_;
  io::Contents contents_;
  std::optional<Preset> preset_;
  std::optional<io::Reader> reader_;
  std::optional<std::vector<Kept>> kept_;
  std::uint64_t kept_bytes_ = 0;
};

}  // namespace cohist::cli
