#pragma once

#include <optional>
#include <vector>

#include "cohist/preset.hpp"
#include "src/cli/commands.hpp"
#include "src/io/reader.hpp"
#include "src/query/source.hpp"

namespace cohist::cli {

/// The samples of a command's files or preset. Each array of a block is contiguous.
///
/// With groups, those are a block's first column. The groups of the missing records then come
/// alone, in further channels after the real ones, and after those the groups of the ignored
/// records.
class CountInput final : public query::Source {
 public:
  /// The records of one channel.
  struct Census {
    std::uint64_t in_blocks = 0;
    std::uint64_t missing = 0;  ///< they have no value, and no weight that would make them a NaN
    std::uint64_t ignored = 0;
  };

  static constexpr std::size_t kinds_of_record = 3;

  explicit CountInput(const CountRequest& request);

  [[nodiscard]] const io::Contents& contents() const { return contents_; }
  [[nodiscard]] const std::vector<experiment::AxisRule>& axis_rules() const { return rules_; }

  [[nodiscard]] bool has_groups() const { return keys_ || request_.reading.labels; }
  [[nodiscard]] const std::shared_ptr<io::GroupKeys>& keys() const { return keys_; }
  [[nodiscard]] SampleType group_type() const {
    return contents_.group_type.value_or(SampleType::u32);
  }

  /// The size of the files, or 0 if it is unknown.
  [[nodiscard]] std::uint64_t file_bytes() const {
    return reader_ ? reader_->bytes().value_or(0) : 0;
  }

  /// For each channel, after a pass.
  [[nodiscard]] const std::vector<Census>& census() const { return census_; }

  /// Whether a further pass needs no decoding, and is over no more than a spool holds in memory.
  [[nodiscard]] bool is_at_hand() const;

  const char* purpose = "counting";  ///< of the passes, for the progress bar
  bool says_notes = true;            ///< those of the files, after the first pass

 private:
  void read(const query::TakeBlock& take) override;
  [[nodiscard]] bool can_repeat() const override { return !reader_ || reader_->bytes(); }
  [[nodiscard]] query::SpoolLimits spool_limits() const override;

  void read_files(const io::TakeBlock& take);

  const CountRequest& request_;
  std::vector<experiment::AxisRule> rules_;
  io::Contents contents_;
  std::shared_ptr<io::GroupKeys> keys_;  // of a table's groups
  std::optional<Preset> preset_;
  std::optional<io::Reader> reader_;
  std::vector<Census> census_;
};

[[nodiscard]] inline query::Block without_groups(query::Block block) {
  block.records.columns.erase(block.records.columns.begin());
  return block;
}

[[nodiscard]] inline Samples samples_of(const Array& contiguous) {
  return {contiguous.data, contiguous.shape.front(), contiguous.type, contiguous.byte_order};
}

}  // namespace cohist::cli
