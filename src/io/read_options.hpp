#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cohist/axis.hpp"
#include "src/io/data_type.hpp"

namespace cohist::io {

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
  bool ignores_marked = false;  ///< what the file itself marks as no data

  [[nodiscard]] bool names_column() const { return !columns.empty() || weights; }
};

}  // namespace cohist::io
