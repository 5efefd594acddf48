#pragma once

#include <optional>
#include <vector>

#include "cohist/engine.hpp"
#include "cohist/preset.hpp"
#include "src/cli/commands.hpp"
#include "src/io/reader.hpp"

namespace cohist::cli {

/// The samples of a command's files or preset. What one pass decodes can be kept for the next while
/// it fits the buffer; past that, files are read again.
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

  /// After find_extents(): whether all of an axis's finite samples are whole numbers.
  [[nodiscard]] bool is_whole(std::size_t axis) const { return are_whole_.at(axis); }

  /// Has the next pass keep what it decodes, unless an earlier one tried. If a pipe outgrows the
  /// buffer, `take_lost` gets each of its blocks, the earlier ones too.
  void keep_samples(io::TakeBlock take_lost = {});

  [[nodiscard]] bool can_be_read_again() const { return !reader_ || kept_ || reader_->bytes(); }

  /// Whether a further pass needs no decoding, and is over no more than the buffer would hold.
  [[nodiscard]] bool is_at_hand() const;

  /// One pass. After the first, it says the files' notes.
  void for_each_block(const char* purpose, const io::TakeBlock& take);

  void keep_quiet() { has_said_notes_ = true; }

 private:
  struct Kept {
    io::Block block;
    std::vector<std::vector<std::byte>> copies;  // which the block points to
  };

  void read(const char* purpose, const io::TakeBlock& take);
  void say_notes(std::uint64_t ignored) const;
  void keep(const io::Block& block);

  const CountRequest& request_;
  std::vector<experiment::AxisRule> rules_;
  io::Contents contents_;
  std::optional<Preset> preset_;
  std::optional<io::Reader> reader_;
  std::optional<std::vector<Kept>> kept_;
  std::uint64_t kept_bytes_ = 0;
  io::TakeBlock take_lost_;
  std::vector<bool> are_whole_;
  bool has_read_ = false;
  bool has_said_notes_ = false;
};

}  // namespace cohist::cli
