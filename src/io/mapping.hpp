#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "src/io/input_file.hpp"

namespace cohist::io {

/// Part of a file that has a size, in memory. If the file shrinks meanwhile, the lost pages read as
/// zeros, so call check() before trusting what was read.
class Mapping {
 public:
  Mapping(const InputFile& file, std::uint64_t offset, std::size_t bytes);
  ~Mapping();
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;

  [[nodiscard]] std::span<const std::byte> bytes() const { return pages_.subspan(lead_); }

  /// Has the disk start on it, unless it seems to be cached.
  void read_ahead() const;

  void check() const;

 private:
  const InputFile& file_;
  std::uint64_t first_page_;
  std::size_t lead_;
  std::span<std::byte> pages_;
  std::vector<std::byte> copy_;  // in their place, if they are few
};

}  // namespace cohist::io
