#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cohist/axis.hpp"
#include "src/io/data_type.hpp"

namespace cohist::io {

class GroupKeys;

/// What becomes of the samples that a file marks as no data.
enum class Marked : std::uint8_t { counted, left_out, left_out_with_transparent };

/// What the user says of the files.
struct ReadOptions {
  std::optional<DataType> data_type{};
  std::optional<std::uint64_t> offset{};
  std::vector<std::string> columns{};  ///< one for each axis
  std::optional<std::string> weights{};
  std::optional<char> separator{};
  std::optional<char> decimal_mark{};
  std::vector<std::string> channels{};  ///< numbers from 1 or names, one for each axis; or "each"
  std::optional<Number> ignore{};
  Marked marked = Marked::left_out;
  std::string path{};  ///< of the file at hand, which the reader sets; empty for standard input

  std::optional<std::string> labels{};  ///< an image whose pixels give those of the files a group

  // Of tables.
  std::optional<std::uint64_t> header{};  ///< its line, or 0 for none
  std::optional<std::uint64_t> skip_rows{};
  std::optional<std::uint64_t> skip_footer{};
  std::optional<std::string> comment{};
  std::optional<char> quote{};  ///< 0 for none
  std::vector<std::string> missing{};
  std::optional<std::string> encoding{};
  std::vector<std::string> group_by{};
  std::shared_ptr<GroupKeys> keys{};  ///< gets those of the groups, for all files and passes

  /// Each column is then a channel and not an axis, and groups need no column at all.
  bool measures_columns = false;

  [[nodiscard]] bool describes_table() const {
    return header || skip_rows || skip_footer || comment || !missing.empty() || encoding;
  }
  [[nodiscard]] bool names_column() const {
    return !columns.empty() || weights || !group_by.empty();
  }
};

}  // namespace cohist::io
