// Drops the ignored value from decoded samples, and gathers records into blocks.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "src/io/block.hpp"
#include "src/io/no_data.hpp"
#include "src/io/source.hpp"

namespace cohist::io {

/// Clears the flags in `kept` of the samples that have that value.
void drop_ignored(Strand strand, NoData no_data, std::span<std::uint8_t> kept);

/// Of flags that are 0 or 1.
[[nodiscard]] std::size_t count_dropped(std::span<const std::uint8_t> kept);

/// `to` must have room for all the samples, kept or not.
void copy_kept(Strand strand, std::span<const std::uint8_t> kept, std::byte* to);

/// The strand itself if it has no gaps, or else its samples in `copy`.
[[nodiscard]] Strand made_contiguous(Strand strand, std::size_t count,
                                     std::vector<std::byte>& copy);

/// Gathers records into blocks that are worth a fill. One with the ignored value in any column is
/// dropped.
class RecordBuffer {
 public:
  RecordBuffer(std::size_t channel, std::optional<Number> ignore, std::size_t bytes,
               const TakeBlock& take)
      : channel_(channel), ignore_(ignore), most_bytes_(bytes), take_(take) {}

  void add(const Strands& records);

  /// Hands on what is left.
  void flush();

 private:
  struct Field {
    DataType stored;
    NoData no_data;
    std::vector<std::byte> bytes;
  };

  void expect(std::span<const Strand> strands, std::size_t columns);
  void keep_ignored(const Strand& groups);

  std::size_t channel_;
  std::optional<Number> ignore_;
  std::size_t most_bytes_;
  const TakeBlock& take_;
  std::vector<Field> fields_;  // the columns, then any weights, then any groups
  bool has_groups_ = false;
  std::vector<std::byte> ignored_groups_;
  std::size_t columns_ = 0;
  std::size_t count_ = 0;
  std::uint64_t ignored_ = 0;
  std::uint64_t weightless_ = 0;
  std::uint64_t marked_ = 0;
  std::vector<std::uint8_t> kept_;
};

}  // namespace cohist::io
