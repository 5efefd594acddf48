#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "cohist/axis.hpp"
#include "src/io/data_type.hpp"

namespace cohist::io {

/// What the user says of the files.
struct ReadOptions {
  std::optional<DataType> data_type{};
  std::optional<std::uint64_t> offset{};
  std::optional<std::string> column{};
  std::optional<char> separator{};
  std::optional<char> decimal_mark{};
  std::optional<std::string> channel{};  ///< a number from 1, a name, or "each"
  std::optional<Number> ignore{};
};

}  // namespace cohist::io
