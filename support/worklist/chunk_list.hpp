// The worklist itself: a run of items cut into chunks, and one counter that hands them out.
#pragma once

#include <cstdint>

#include "support/portable.hpp"
#include "support/worklist/claim_counter.hpp"

namespace cohist::support {

struct Range {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;

  [[nodiscard]] COHIST_PORTABLE std::uint64_t size() const { return end - begin; }
  [[nodiscard]] COHIST_PORTABLE bool empty() const { return end == begin; }

  bool operator==(const Range&) const = default;
};

/// A view that CPU threads and GPU blocks each copy.
class ChunkList {
 public:
  ChunkList() = default;
  ChunkList(ClaimCounter counter, Range items, std::uint64_t chunk_items)
      : counter_(counter),
        items_(items),
        chunk_items_(chunk_items),
        chunks_(divide_up(items.size(), chunk_items)) {}

  [[nodiscard]] COHIST_PORTABLE std::uint64_t chunks() const { return chunks_; }
  [[nodiscard]] COHIST_PORTABLE std::uint64_t chunk_items() const { return chunk_items_; }
  [[nodiscard]] COHIST_PORTABLE Range all_items() const { return items_; }

  /// How many chunks have been claimed so far.
  [[nodiscard]] COHIST_PORTABLE std::uint64_t position() const {
    return lesser(counter_.load(), chunks_);
  }

  /// Takes up to `wanted` chunks that nobody else will get. Empty once all are taken.
  [[nodiscard]] COHIST_PORTABLE Range claim(std::uint64_t wanted) const {
    const std::uint64_t first = counter_.fetch_add(wanted, chunks_);
    return {lesser(first, chunks_), lesser(first + wanted, chunks_)};
  }

  /// The items in some chunks. The last chunk of the list may be short.
  [[nodiscard]] COHIST_PORTABLE Range items(Range chunks) const {
    return {lesser(items_.begin + chunks.begin * chunk_items_, items_.end),
            lesser(items_.begin + chunks.end * chunk_items_, items_.end)};
  }

 private:
  ClaimCounter counter_;
  Range items_;
  std::uint64_t chunk_items_ = 1;
  std::uint64_t chunks_ = 0;
};

}  // namespace cohist::support
