#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "cohist/samples.hpp"

namespace cohist::io {

/// Contiguous samples for one histogram, and what was left out beside them.
struct Block {
  std::size_t channel = 0;
  std::vector<Samples> columns{};  ///< one for each axis, or none if all are missing
  std::uint64_t missing = 0;
  std::uint64_t ignored = 0;
  std::optional<Samples> weights{};  ///< of the columns, or else of the missing samples
  std::uint64_t weightless = 0;      ///< those of the ignored rows that lack a weight
  std::uint64_t marked = 0;          ///< those of the ignored that only the file's marks leave out

  /// If there are groups, that of each sample. The block then has only samples in its columns, or
  /// only missing ones, or only ignored ones.
  std::optional<Samples> groups{};
};

using TakeBlock = std::function<void(const Block&)>;

}  // namespace cohist::io
