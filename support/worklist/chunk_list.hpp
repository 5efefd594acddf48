// The worklist as one side sees it: a run of items, cut into chunks.
#pragma once

#include <cstdint>

#include "support/worklist/two_ends.hpp"

namespace cohist::support {

/// Where a side claims. GPU blocks are at the back too, but see the front only across the link.
enum class End : std::uint8_t { front, back, remote_back };

/// A view that CPU threads and GPU blocks each copy.
class ChunkList {
 public:
  ChunkList() = default;
  ChunkList(const TwoEnds<>& ends, End end, Range items, std::uint64_t chunk_items)
      : ends_(ends), end_(end), items_(items), chunk_items_(chunk_items) {
    ends_.chunks = divide_up(items.size(), chunk_items);
  }

  [[nodiscard]] COHIST_PORTABLE std::uint64_t chunks() const { return ends_.chunks; }
  [[nodiscard]] COHIST_PORTABLE std::uint64_t chunk_items() const { return chunk_items_; }
  [[nodiscard]] COHIST_PORTABLE std::uint64_t patience() const { return ends_.patience; }

  /// The chunks that nobody has claimed. Not inlined, or a kernel would hold a copy for each
  /// policy.
  [[nodiscard]] COHIST_PORTABLE_CALL std::uint64_t left() const {
    if (end_ == End::front) return ends_.left_at_front();
    return ends_.left_at_back();
  }

  /// The same, but blocks go by the last claim that any of them made. It may be too much.
  [[nodiscard]] COHIST_PORTABLE std::uint64_t left_lately() const {
    if (end_ == End::remote_back) return ends_.left_lately_at_back();
    return left();
  }

  /// Takes up to `wanted` chunks that nobody else will get. Empty once all are taken.
  [[nodiscard]] COHIST_PORTABLE Range claim(std::uint64_t wanted) const {
    wanted = lesser(wanted, chunks());  // or the counters could wrap
    if (end_ == End::front) return ends_.claim_front(wanted);
    return ends_.claim_back(wanted);
  }

  /// The items in some chunks. The last chunk of the list may be short.
  [[nodiscard]] COHIST_PORTABLE Range items(Range chunks) const {
    return {lesser(items_.begin + chunks.begin * chunk_items_, items_.end),
            lesser(items_.begin + chunks.end * chunk_items_, items_.end)};
  }

 private:
  TwoEnds<> ends_;
  End end_ = End::front;
  Range items_;
  std::uint64_t chunk_items_ = 1;
};

}  // namespace cohist::support
