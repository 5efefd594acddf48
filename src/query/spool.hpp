#pragma once

#include <cstdio>
#include <memory>
#include <string>
#include <vector>

#include "src/query/block.hpp"
#include "support/pages.hpp"

namespace cohist::query {

struct SpoolLimits {
  // Other programs are left most of the disk, unless there is no other way.
  static constexpr double part_if_quicker = 0.25;
  static constexpr double part_if_needed = 0.9;

  std::uint64_t memory_bytes = 0;
  double part_of_disk = 0;           ///< of the space that is free in TMPDIR
  std::uint64_t expected_bytes = 0;  ///< if that is known to be too much, it does not begin
};

/// A plain copy of some blocks of host memory. The first stay in memory, and the others go to a
/// temporary file that has no name. If it meets a limit or cannot write, it drops them all.
///
/// In memory, the flat blocks of a channel are joined into one, which queries answer sooner.
class Spool {
 public:
  explicit Spool(SpoolLimits limits) : limits_(limits) {}

  void add(const Block& block);
  void replay(const TakeBlock& take);

  [[nodiscard]] bool is_whole() const { return fault_.empty(); }
  [[nodiscard]] bool is_in_memory() const { return is_whole() && !file_; }

  /// The folder, and why it was not enough.
  [[nodiscard]] const std::string& fault() const { return fault_; }

 private:
  struct Kept {
    Block block;  // whose arrays lie one after another
    std::size_t bytes;
    std::vector<std::byte> memory{};  // empty if they are in the file
  };

  struct Joined {
    Block block;
    std::vector<support::Pages> arrays{};  // each has room for all that may stay in memory
  };

  [[nodiscard]] bool joins(const Block& block);
  [[nodiscard]] bool makes_room(std::size_t bytes);
  void give_up(int error);

  SpoolLimits limits_;
  std::vector<Joined> joined_;
  std::vector<Kept> kept_;
  std::uint64_t bytes_ = 0;
  std::uint64_t most_bytes_ = limits_.memory_bytes;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, std::fclose};
  std::vector<std::byte> buffer_;
  std::string fault_;
};

}  // namespace cohist::query
